"""A run's S3 user can do a run's work and no more, on SeaweedFS and under the bucket policy."""

import os
import socket
import ssl
import uuid

import pytest
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.session import Session

from tests.support import cli, table_experiment
from tests.system.deploy.files import INFRA, Refused, output_of
from tests.system.deploy.stack import Stack, filesystem


@pytest.fixture(scope="module")
def seaweedfs(services, secrets, tmp_path_factory):
    with Stack(services, secrets, tmp_path_factory.mktemp("seaweedfs")) as stack:
        stack.up("create-bucket")
        yield stack


@pytest.fixture(scope="module")
def minio_user(s3, tmp_path_factory):
    """The environment of a MinIO user who has only the policy."""
    admin = "{AWS_ACCESS_KEY_ID}:{AWS_SECRET_ACCESS_KEY}@".format_map(os.environ)
    environment = {
        "PATH": os.environ["PATH"],
        "MC_CONFIG_DIR": str(tmp_path_factory.mktemp("mc")),
        "MC_HOST_test": os.environ["AWS_ENDPOINT_URL"].replace("//", f"//{admin}"),
    }
    secret = uuid.uuid4().hex
    for arguments in (
        ["user", "add", "test", "run", secret],
        ["policy", "create", "test", "run", INFRA / "bucket/policy.json"],
        ["policy", "attach", "test", "run", "--user", "run"],
    ):
        output_of("mc", "admin", *arguments, env=environment)
    s3.mkdir("paretofuse")
    return {
        "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"],
        "AWS_ACCESS_KEY_ID": "run",
        "AWS_SECRET_ACCESS_KEY": secret,
    }


@pytest.fixture(scope="module", params=["seaweedfs", "minio"])
def user(request):
    if request.param == "seaweedfs":
        stack = request.getfixturevalue("seaweedfs")
        admin, run = map(stack.s3_environment, ["admin", "run"])
    else:
        admin, run = os.environ, request.getfixturevalue("minio_user")
    filesystem(admin).pipe_file("paretofuse/corpus/clip.wav", b"clip")
    filesystem(admin).mkdir("another")
    return filesystem(run)


def test_a_run_reads_the_corpus_and_has_the_store_to_itself(user):
    assert user.cat_file(*user.ls("paretofuse/corpus")) == b"clip"
    user.pipe_file("paretofuse/store/a/b", b"first", mode="create")
    with pytest.raises(OSError) as second:  # noqa: PT011 (its cause is checked)
        user.pipe_file("paretofuse/store/a/b", b"second", mode="create")
    assert "PreconditionFailed" in repr(second.value.__cause__)
    assert user.cat_file(*user.find("paretofuse/store/a")) == b"first"
    user.rm_file("paretofuse/store/a/b")
    with pytest.raises(FileNotFoundError):
        user.cat_file("paretofuse/store/a/b")


def test_a_run_can_write_a_large_blob_in_parts(user):
    blob = bytes(11 * 2**20)
    user.pipe_file("paretofuse/store/large", blob, chunksize=5 * 2**20)
    assert user.size("paretofuse/store/large") == len(blob)


@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ("pipe_file", ["paretofuse/corpus/clip.wav", b"changed"]),
        ("pipe_file", ["paretofuse/experiment.toml", b"changed"]),
        ("pipe_file", ["paretofuse/store-2/file", b"new"]),
        ("rm_file", ["paretofuse/corpus/clip.wav"]),
        ("ls", ["another"]),
        ("mkdir", ["third"]),
    ],
)
def test_a_run_can_do_nothing_else(user, action, arguments):
    with pytest.raises(PermissionError):
        getattr(user, action)(*arguments)
    assert user.cat_file("paretofuse/corpus/clip.wav") == b"clip"


@pytest.mark.usefixtures("prefect_ui")
def test_the_policy_suffices_for_a_whole_run(s3, minio_user, tmp_path):
    s3.put(f"{table_experiment(tmp_path).parent}/", "paretofuse/tables", recursive=True)
    store = "s3://paretofuse/store"
    options = "--set", "recipe=baseline", "--store", store, "--out", f"{store}/out", "--workers", 1
    done = cli("run", "s3://paretofuse/tables/experiment.toml", *options, **minio_user)
    assert done.returncode == 0, done.stderr
    assert s3.exists(f"{store}/out/model/model.json")


def test_seaweedfs_refuses_missing_and_wrong_credentials(seaweedfs):
    config = Config(signature_version=UNSIGNED)
    anonymous = Session().create_client("s3", endpoint_url=seaweedfs.url(8333), config=config)
    with pytest.raises(ClientError, match="AccessDenied"):
        anonymous.list_objects_v2(Bucket="paretofuse")
    wrong = seaweedfs.s3_environment("admin") | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    with pytest.raises(PermissionError):
        filesystem(wrong).ls("paretofuse")


def test_the_grpc_port_beside_s3_asks_for_a_certificate(seaweedfs, secrets):
    context = ssl.create_default_context(cafile=secrets / "tls/seaweedfs.pem")
    context.check_hostname = False
    context.set_alpn_protocols(["h2"])
    plain = socket.create_connection(("127.0.0.1", seaweedfs.ports["8333"] + 10_000), timeout=20)
    with context.wrap_socket(plain) as port, pytest.raises(ssl.SSLError, match=r"(?i)certificate"):
        port.recv(1)


def test_the_bucket_step_can_be_repeated(seaweedfs):
    admin = filesystem(seaweedfs.s3_environment("admin"))
    admin.pipe_file("paretofuse/kept", b"kept")
    (step,) = seaweedfs.containers["create-bucket"]
    step.start()
    step.wait()
    assert admin.cat_file("paretofuse/kept") == b"kept"


@pytest.mark.parametrize("secret", ["", 'a"b'])
def test_seaweedfs_does_not_start_without_a_usable_secret(secret):
    environment = {"S3_ADMIN_SECRET": "something", "S3_RUN_SECRET": secret}
    with pytest.raises(Refused, match="Set S3_ADMIN_SECRET and S3_RUN_SECRET"):
        output_of("sh", INFRA / "seaweedfs/start.sh", env=environment)
