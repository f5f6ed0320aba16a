"""Unit tests run experiments in their own process, and start no service."""

import pytest

from paretofuse.testing.inline import run_inline


@pytest.fixture(scope="session")
def inline(tmp_path_factory):
    """`run_inline` or `sweep_inline`, by default with a new store and a new folder of results."""

    def inline(experiment, store=None, by=run_inline, **options):
        folder = tmp_path_factory.mktemp("run")
        return by(experiment, store=store or folder / "store", **({"out": folder / "out"} | options))

    return inline
