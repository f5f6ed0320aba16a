"""Unit tests start no service and read no real corpus, so these fixtures fail here.

Those that build on them, such as `launch`, `prefect_ui` and `bucket`, fail too.
"""

import uuid

import pytest


def _refuse(request):
    pytest.fail(
        f"A unit test cannot use `{request.fixturename}`. Run experiments with `inline`, "
        "or move the test to tests/integration or tests/system."
    )


ui_output, scheduler, s3, corpora = (
    pytest.fixture(_refuse, scope="session", name=name)
    for name in ("ui_output", "scheduler", "s3", "corpora")
)


@pytest.fixture(autouse=True)
def default_store(tmp_path_factory, monkeypatch):
    """A default store in which no other test's project has claimed a name."""
    monkeypatch.setenv("PARETOFUSE_STORE", str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex))
