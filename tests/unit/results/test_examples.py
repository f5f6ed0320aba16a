"""The examples in the docstrings of what a run returns, and of the model that it saves."""

import doctest

import pytest

import paretofuse


@pytest.mark.parametrize("name", ["Result", "SweepResult", "Model", "load_model"])
def test_an_entry_points_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(paretofuse, name)):
        runner.run(example)
    assert runner.failures == 0 < runner.tries
