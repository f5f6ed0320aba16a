"""A sweep of 10,000 cheap cells: the time to plan it, and the memory of the driver that runs it.

With shared fits, 100 settings of one member meet 100 of another. With distinct ones, both members
are new in every cell, which is the most that 10,000 cells can cost.
"""

import re

import numpy as np
import pandas as pd

from tests.support import settings

EXPERIMENT = """
recipe = "baseline"
name = "many-cells"
corpus = { manifest = "table.csv", label = "label", group = "speaker" }
modalities.left = { extractor = "table", path = "table.csv", columns = ["f0", "f1", "f2"] }
modalities.right = { extractor = "table", path = "table.csv", columns = ["f3", "f4", "f5"] }
members.left = { inputs = ["left"], learner = "logistic" }
members.right = { inputs = ["right"], learner = "logistic" }
"""
HUNDRED = "{ low = 0.01, high = 1, step = 0.01 }"
SHARED = [f"sweep.members.{side}.c={HUNDRED}" for side in ("left", "right")]
DISTINCT = ["sweep.learners.logistic.c={ low = 0.0001, high = 1, step = 0.0001 }"]
CASES = [
    ("Shared fits, 10 folds: `check`", "check", SHARED),
    ("Shared fits, 10 folds: `sweep`", "sweep", SHARED),
    ("Distinct fits, 10 folds: `check`", "check", DISTINCT),
    ("Distinct fits, 3 folds: `sweep`", "sweep", [*DISTINCT, "evaluation.outer_folds=3"]),
]


def write_experiment(folder):
    labels, rng = np.arange(200) % 4, np.random.default_rng(0)
    x = rng.normal(size=(200, 6)) + rng.normal(size=(4, 6))[labels]
    table = pd.DataFrame(x).add_prefix("f").assign(label=labels, speaker=np.arange(200) // 20)
    table.to_csv(folder / "table.csv", index_label="id")
    (folder / "experiment.toml").write_text(EXPERIMENT)
    return folder / "experiment.toml"


def rows(bench):
    experiment = write_experiment(bench.scratch)
    for number, (name, command, overrides) in enumerate(CASES):
        if bench.wants(name):
            cost = bench.paretofuse(command, experiment, "--store", number, *settings(*overrides))
            yield {
                "Cells": name,
                "Stages": re.findall(r"(\d+) (?:distinct stages|stages computed)", cost.output)[-1],
                "Seconds": f"{cost.seconds:.1f}",
                "Driver's GB": f"{cost.own:.1f}",
            }
