import subprocess

import pytest

from tests.deploy.files import COMPOSE, compose_config
from tests.support import program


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
