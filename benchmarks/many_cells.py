"""A sweep of 10,000 cheap cells: the time to plan it, and the memory of the driver that runs it.

    ./run python benchmarks/many_cells.py [--shape shared|distinct] [--folds N] [--run]

In the shape `shared`, 100 settings of one member meet 100 of another, so cells share their fits.
In `distinct`, both members are new in every cell, which is the most that 10,000 cells can cost.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from paretofuse import sweep
from paretofuse.launch import make_request
from paretofuse.tasks.job import SweepJob

EXPERIMENT = """
recipe = "baseline"
name = "many-cells"
corpus = { manifest = "table.csv", label = "label", group = "speaker" }
modalities.left = { extractor = "table", path = "table.csv", columns = ["f0", "f1", "f2"] }
modalities.right = { extractor = "table", path = "table.csv", columns = ["f3", "f4", "f5"] }
members.left = { inputs = ["left"], learner = "logistic" }
members.right = { inputs = ["right"], learner = "logistic" }
"""
HUNDRED = {"low": 0.01, "high": 1, "step": 0.01}
SHAPES = {
    "shared": {"members.left.c": HUNDRED, "members.right.c": HUNDRED},
    "distinct": {"learners.logistic.c": {"low": 0.0001, "high": 1, "step": 0.0001}},
}


def write_experiment(folder):
    labels, rng = np.arange(200) % 4, np.random.default_rng(0)
    x = rng.normal(size=(200, 6)) + rng.normal(size=(4, 6))[labels]
    table = pd.DataFrame(x).add_prefix("f").assign(label=labels, speaker=np.arange(200) // 20)
    table.to_csv(folder / "table.csv", index_label="id")
    (folder / "experiment.toml").write_text(EXPERIMENT)
    return folder / "experiment.toml"


def report(what, start):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{what} in {time.perf_counter() - start:.1f} s; the driver's peak is {peak:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="shared")
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--run", action="store_true", help="run the sweep, not only plan it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        overrides = {"sweep": SHAPES[arguments.shape], "evaluation.outer_folds": arguments.folds}
        options = {"store": folder / "store", "out": folder / "out", "overrides": overrides}
        experiment, start = write_experiment(folder), time.perf_counter()
        if arguments.run:
            result = sweep(experiment, **options)
            report(f"{len(result.cells)} cells, {result.work.stages_computed} stages run", start)
        else:
            job = SweepJob(make_request(experiment, **options))
            pending = job.graph.pending(job.targets, job.store)
            report(f"{len(job.targets)} cells, {len(pending)} stages planned", start)


if __name__ == "__main__":
    main()
