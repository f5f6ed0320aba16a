"""The unit tier refuses the fixtures that belong to the others."""

import pytest


@pytest.mark.parametrize("fixture", ["launch", "prefect_api", "scheduler", "bucket", "corpora"])
def test_a_unit_test_cannot_use_a_service(request, fixture):
    with pytest.raises(pytest.fail.Exception, match="A unit test cannot use"):
        request.getfixturevalue(fixture)
