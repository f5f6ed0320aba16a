"""Fixtures for all tiers. The services listen on loopback, and unit tests cannot use them."""

import gc
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import httpx
import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import command, free_port, program, wait_for

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

S3_USER, S3_SECRET = "testuser", "test-secret-5f1c9b"


def pytest_configure(config):
    """Set before anything imports Prefect or botocore, and inherited by every process."""
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "AWS_", "DASK_")):
            del os.environ[name]
    threadpool_limits(1)  # idle threads would spin on the core that the other test process needs
    home = tempfile.mkdtemp(prefix="paretofuse-tests-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ.update(
        PARETOFUSE_HOME=home,
        DO_NOT_TRACK="1",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID=S3_USER,
        AWS_SECRET_ACCESS_KEY=S3_SECRET,
        AWS_DEFAULT_REGION="us-east-1",
    )


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all of torch, transformers and Prefect again


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def inline(tmp_path_factory):
    """`run_inline` or `sweep_inline`, by default with a new store and a new folder of results."""

    from paretofuse.testing.inline import run_inline

    def inline(experiment, store=None, by=run_inline, **options):
        folder = tmp_path_factory.mktemp("run")
        return by(
            experiment, store=store or folder / "store", **({"out": folder / "out"} | options)
        )

    return inline


@pytest.fixture(scope="session")
def ui_output():
    """The line that `paretofuse ui` prints. Every run with this home finds and uses its server."""
    with subprocess.Popen(command("ui", "--port", 0), stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield ui.stdout.readline()
        finally:
            ui.terminate()


@pytest.fixture(scope="session")
def prefect_ui(ui_output):
    return next(word for word in ui_output.split() if word.startswith("http"))


@pytest.fixture(scope="session")
def prefect_api(prefect_ui):
    """A client that has the server's password."""
    from paretofuse.engine.services.local_server import running_ui

    login = tuple(running_ui().password.split(":"))
    with httpx.Client(base_url=f"{prefect_ui}/api", auth=login, trust_env=False, timeout=60) as api:
        yield api


@pytest.fixture(scope="session")
def scheduler():
    """A local cluster's address. Dask's settings name its certificate, here and in subprocesses."""
    import dask.config

    from paretofuse.engine.services.cluster import local_cluster

    with local_cluster(2) as cluster, pytest.MonkeyPatch.context() as patch:
        tls = "DASK_DISTRIBUTED__COMM__TLS__"
        patch.setenv(f"{tls}CA_FILE", cluster.security.tls_ca_file)
        patch.setenv(f"{tls}CLIENT__CERT", cluster.security.tls_client_cert)
        patch.setenv(f"{tls}CLIENT__KEY", cluster.security.tls_client_key)
        dask.config.refresh()
        yield cluster.address


@pytest.fixture(scope="session")
def launch(prefect_ui, scheduler, tmp_path_factory):
    """`paretofuse.run` or `sweep` on the shared server and workers, by default with a new store."""
    from paretofuse import run

    def launch(experiment, store=None, by=run, **options):
        folder = tmp_path_factory.mktemp("run")
        defaults = {"out": folder / "out", "scheduler": scheduler, "progress": False}
        return by(experiment, store=store or folder / "store", **(defaults | options))

    return launch


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    import s3fs

    address = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    arguments = ["--address", address, "--console-address", f"127.0.0.1:{free_port()}", "--quiet"]
    folder = tmp_path_factory.mktemp("minio")
    environment = os.environ | {
        "HOME": str(folder),
        "MINIO_ROOT_USER": S3_USER,
        "MINIO_ROOT_PASSWORD": S3_SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    start = [program("minio"), "server", folder / "data", *arguments]
    with subprocess.Popen(start, env=environment) as server:
        try:
            client = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
            wait_for(lambda: _accepts_writes(client), "the S3 server")
            yield client
        finally:
            server.kill()


@pytest.fixture
def bucket(s3):
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3.mkdir(name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A synthetic corpus: 4 speakers, 4 emotions, 3 takes. Copy it before changing it."""
    from paretofuse.testing.synthetic import write_corpus

    folder = tmp_path_factory.mktemp("clips") / "corpus"
    write_corpus(str(folder), speakers=4, takes=3)
    return folder


@pytest.fixture(scope="session")
def new_clips(tmp_path_factory):
    """Two speakers who are not in `clips`."""
    from paretofuse.testing.synthetic import write_corpus

    folder = tmp_path_factory.mktemp("new")
    write_corpus(str(folder), speakers=2, takes=3, seed=1)
    return folder


@pytest.fixture(scope="session")
def corpora():
    if not (folder := os.environ.get("PARETOFUSE_CORPORA")):
        pytest.skip("set PARETOFUSE_CORPORA to the folder of the real corpora")
    return Path(folder).resolve()


def _accepts_writes(client):
    try:
        client.makedirs("ready", exist_ok=True)
        client.pipe_file("ready/probe", b"")
    except Exception:
        return False
    return True
