import pytest

from tests.support import awkward_experiment


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return awkward_experiment(folder), folder / "store"


@pytest.fixture(scope="session")
def auto(study, inline):
    return inline(*study, overrides={"recipe": "auto", "name": "<b>A & B</b>"})
