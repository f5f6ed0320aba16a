"""What shows only in a new interpreter: what planning imports, and whether its keys hold."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import paretofuse
from tests.support import (
    clip_experiment,
)
from tests.unit.pipeline.test_plan import EXTRACTION, changed

PRINT_KEYS = """
import sys
from paretofuse.api.launch import make_request
from paretofuse.runs.plans import plan_training
from paretofuse.runs.run import Run
plan = Run(make_request(sys.argv[1], store=sys.argv[2]), plan_training).plan
for key, stage in plan.graph.stages.items():
    print(key, stage.step)
heavy = {"torch", "sklearn", "pymoo", "opensmile", "prefect", "distributed", "matplotlib"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
"""


@pytest.fixture
def experiment(tmp_path, clips):
    return clip_experiment(tmp_path / "study", clips)


def test_editing_a_helper_changes_the_stages_that_import_it(experiment, tmp_path):
    copy = shutil.copytree(Path(paretofuse.__file__).parent, tmp_path / "copy/paretofuse")

    def keys(hash_seed):
        environment = os.environ | {"PYTHONPATH": str(copy.parent), "PYTHONHASHSEED": hash_seed}
        script = [sys.executable, "-c", PRINT_KEYS, experiment, tmp_path / "store"]
        lines = subprocess.check_output(script, env=environment, text=True).splitlines()
        return dict(line.split(" ", 1) for line in lines)

    before = keys("1")
    with (copy / "learners/trainer.py").open("a") as source:
        source.write("torch.set_flush_denormal(True)\n")
    steps = changed(before, keys("2"))
    assert {"Select features for ensemble", "Train ensemble"} <= steps
    assert not steps & (EXTRACTION | {"Reduce audio", "Train frames-cnn", "Train audio"})
