"""The examples of the entry points that start a flow."""

import doctest

from paretofuse.api import launch


def test_the_examples_of_run_and_sweep(prefect_ui, scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARETOFUSE_SCHEDULER", scheduler)
    failed, attempted = doctest.testmod(launch)
    assert failed == 0 < attempted
    assert (tmp_path / "swept" / "sweep.csv").exists()
