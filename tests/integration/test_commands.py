"""The commands, each in a process of its own, as a user runs them."""

import pandas as pd
import pytest

from paretofuse.errors import InputError
from tests.support import cli, say, table_experiment


def test_commands_take_the_file_that_init_wrote(
    tmp_path, monkeypatch, clips, prefect_ui, scheduler
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="paretofuse init FOLDER"):
        say("check")
    say("init", clips, "--pattern", "{speaker}-{label}-{take}", "--commercial")
    done = cli("run", "--scheduler", scheduler, "--store", "store", "--set", "recipe=baseline")
    assert done.returncode == 0, done.stderr
    predictions = pd.read_csv("out/predictions.csv")
    assert len(predictions) == 48
    assert (predictions.truth == predictions.predicted).mean() > 0.6


def test_the_commands_check_and_run_a_random_sweep(tmp_path, prefect_ui, scheduler):
    arguments = [table_experiment(tmp_path), "--store", tmp_path / "store"]
    arguments += ["--set", "sweep.trials=5", "--set", "sweep.learners.logistic.c={low=0.1, high=9}"]
    shown = say("check", *arguments)
    assert "5 cells over learners.logistic.c" in shown
    assert "100 distinct stages: 0 cached, 100 to compute, in roughly" in shown
    ran = cli("sweep", *arguments, "--scheduler", scheduler, cwd=tmp_path)
    assert "Of 5 cells, the final model is learners.logistic.c = " in ran.stdout, ran.stderr
    assert len(pd.read_csv(tmp_path / "out/sweep.csv")) == 5
