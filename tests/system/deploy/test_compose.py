"""What the compose file and the image promise, as far as it shows without starting them."""

import re
import stat
import subprocess

import pytest

from tests.support import write
from tests.system.deploy.files import (
    COMPOSE,
    DEPLOY,
    INFRA,
    ROOT,
    Refused,
    compose_config,
    output_of,
    variables,
)

REQUIRED = variables(COMPOSE / ".env.example")
ONE_OFF = {"create-bucket", "register"}


def final_stage():
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    return text.rpartition("\nFROM ")[2]


def test_the_example_has_no_values():
    assert set(REQUIRED.values()) == {""}


@pytest.mark.parametrize("name", REQUIRED)
def test_nothing_starts_with_an_empty_password(name, secrets, tmp_path):
    settings = variables(secrets / ".env") | {name: ""}
    env_file = write(tmp_path / ".env", "".join(f"{k}={v}\n" for k, v in settings.items()))
    with pytest.raises(Refused, match=f"{name}.*make-secrets.sh"):
        compose_config(env_file)


def test_every_password_is_the_operators(services, secrets):
    chosen = tuple(variables(secrets / ".env").values())
    passwords = [
        value
        for service in services.values()
        for name, value in service.get("environment", {}).items()
        if re.search("PASSWORD|SECRET|AUTH", name)
    ]
    assert len(passwords) >= len(REQUIRED)
    assert [value for value in passwords if not value.endswith(chosen)] == []


def test_secrets_are_random_private_and_made_once(secrets, tmp_path):
    def make():
        subprocess.run([COMPOSE / "make-secrets.sh", tmp_path], check=True)
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    assert make() == make()
    values = [value for each in (secrets, tmp_path) for value in variables(each / ".env").values()]
    assert len(set(values)) == 2 * len(REQUIRED)
    assert min(map(len, values)) >= 32
    for name in ".env", "tls":
        assert not (tmp_path / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


@pytest.mark.parametrize("name", [".env", "tls/dask.pem"])
def test_git_ignores_the_secrets(name):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git clone")
    assert name in output_of("git", "check-ignore", COMPOSE / name, cwd=ROOT)


def test_only_prefect_and_s3_are_published_and_only_on_loopback(services):
    published = {
        (name, port.get("host_ip"), port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }
    assert published == {("prefect-server", "127.0.0.1", 4200), ("seaweedfs", "127.0.0.1", 8333)}
    assert not any("network_mode" in service for service in services.values())


def test_only_the_prefect_server_reaches_the_database(services):
    networks = services["postgres"]["networks"].keys()
    near = {name for name, service in services.items() if networks & service["networks"].keys()}
    assert near == {"postgres", "prefect-server"}


def test_only_the_bucket_step_is_given_the_s3_administrator(services, secrets):
    secret = variables(secrets / ".env")["S3_ADMIN_SECRET"]
    holders = {name for name, service in services.items() if secret in str(service)}
    assert holders == {"seaweedfs", "create-bucket"}


def test_no_service_is_root(services):
    (image_user,) = re.findall(r"^USER (\S+)", final_stage(), re.MULTILINE)
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", image_user)
    for name, service in services.items():
        user = service.get("user", image_user if service["image"] == "paretofuse" else "root")
        assert user.partition(":")[0] not in ("root", "0"), name
        assert service["cap_drop"] == ["ALL"], name


def test_every_lasting_service_is_checked_and_restarted(services):
    for name in services.keys() - ONE_OFF:
        assert services[name]["restart"] == "unless-stopped", name
        assert services[name]["healthcheck"]["test"], name


def test_nothing_sends_telemetry():
    assert {
        "AWS_EC2_METADATA_DISABLED=true",
        "DO_NOT_TRACK=1",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false",
        "PREFECT_SERVER_ANALYTICS_ENABLED=false",
    } <= set(final_stage().split())
    assert "-master.telemetry=false" in (INFRA / "seaweedfs/start.sh").read_text()


def test_the_build_is_given_what_it_copies_and_nothing_else():
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    copied = {name for names in copies for name in names.split()}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_the_shell_scripts_pass_shellcheck():
    scripts = [*DEPLOY.glob("*.sh"), *INFRA.rglob("*.sh"), *INFRA.rglob("*.sbatch")]
    assert output_of("shellcheck", ROOT / ".ci/run", *scripts) == ""
