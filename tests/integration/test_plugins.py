"""A user's own package adds components through entry points."""

import json

import pandas as pd
import pytest

from tests.support import cli, table_experiment, write

PLUGIN = """
import os
import numpy as np
from paretofuse.fusion.base import Rule
from paretofuse.fusion.catalog import RuleSettings

class Contrary(Rule):
    def __init__(self, sign):
        self.sign = sign

    def combine(self, profiles):
        if self.sign == 0:
            os._exit(1)
        return 2 + self.sign * np.nansum(profiles.proba, axis=0)

class ContrarySettings(RuleSettings):
    implementation = "lab_rules:Contrary"
    sign: int = 1
"""


@pytest.fixture
def site(tmp_path):
    """A folder in which the package is installed."""
    write(tmp_path / "site/lab_rules.py", PLUGIN)
    write(tmp_path / "site/lab_rules-1.dist-info/METADATA", "Name: lab-rules\nVersion: 1\n")
    entry = "[paretofuse.rules]\ncontrary = lab_rules:ContrarySettings\n"
    write(tmp_path / "site/lab_rules-1.dist-info/entry_points.txt", entry)
    return tmp_path / "site"


def test_a_rule_from_another_package_runs_and_its_code_is_in_the_key(tmp_path, site, prefect_ui):
    arguments = [table_experiment(tmp_path), "--store", tmp_path / "store", "--workers", 1]
    arguments += ["--set", "fusion.rule=contrary", "--set", "fusion.sign=-1"]

    ran = cli("run", *arguments, cwd=tmp_path, PYTHONPATH=site)
    assert ran.returncode == 0, ran.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["uar"] < 0.05
    assert " 0 to compute" in cli("check", *arguments, PYTHONPATH=site).stdout
    write(site / "lab_rules.py", PLUGIN.replace("2 +", "3 +"))
    assert " 10 to compute" in cli("check", *arguments, PYTHONPATH=site).stdout
    assert "no rule is called 'contrary'" in cli("check", *arguments).stderr


def test_a_cell_that_kills_its_worker_fails_alone(tmp_path, site, prefect_ui):
    arguments = [table_experiment(tmp_path), "--store", tmp_path / "store", "--workers", 1]
    arguments += ["--set", "fusion.rule=contrary", "--set", "sweep.fusion.sign=[-1, 0, 1]"]
    no_retries = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": 0}  # each death costs seconds
    ran = cli("sweep", *arguments, cwd=tmp_path, PYTHONPATH=site, **no_retries)
    assert ran.returncode == 0, ran.stderr
    cells = pd.read_csv(tmp_path / "out/sweep.csv")
    assert cells["uar"].isna().tolist() == [False, True, False]
    assert "its worker kept dying" in cells["error"][1]
