"""Unit tests start no service and read no real corpus, so these fixtures fail here.

Those that build on them, such as `launch`, `prefect_ui` and `bucket`, fail too.
"""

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
