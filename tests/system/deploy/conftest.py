import subprocess

import pytest

from tests.support import program
from tests.system.deploy.files import COMPOSE, compose_config


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    """A folder with the .env and tls/ that an operator would make."""
    program("openssl")
    folder = tmp_path_factory.mktemp("secrets")
    subprocess.run([COMPOSE / "make-secrets.sh", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def services(secrets):
    return compose_config(secrets / ".env")["services"]
