"""Held-out UAR of a tenth of the features, by the way in which they are chosen.

    ./run python benchmarks/compact.py [--seeds 3] FILE.npz ...

A file holds X, y and perhaps groups. Each seed draws its own five outer folds. Every subset is
chosen on the training part alone, and then given to the same kernel machine.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.linear_model import lars_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from paretofuse.evaluation.folds import partition
from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.learners.kernel import KernelMachine
from paretofuse.search.distillation import distil

SHARE, FOLDS = 0.1, 5


def distilled(generations):
    def choose(x, y, count, seed):
        algorithm = ALGORITHMS.build("nsga2", ALGORITHMS.parse({"algorithm": "nsga2"}).arguments())
        front = distil(x, y, algorithm, max_share=SHARE, generations=generations, seed=seed)
        return np.flatnonzero(front.solutions[-1])

    return choose


def by_l1(x, y, count, seed):
    """The features that enter first on each class's lasso path. The path may end with fewer."""
    entered = np.zeros(x.shape[1])
    for label in np.unique(y):
        target = (y == label) - np.mean(y == label)
        penalties, _, path = lars_path(x, target, method="lasso", max_iter=count)
        entered = np.maximum(entered, ((path != 0) * penalties / penalties[0]).max(axis=1))
    return np.argsort(-entered)[: min(count, np.count_nonzero(entered))]


METHODS = {
    "all features": lambda x, y, count, seed: np.arange(x.shape[1]),
    "random": lambda x, y, count, seed: np.random.default_rng(seed).permutation(x.shape[1])[:count],
    "F-test": lambda x, y, count, seed: np.argsort(-np.nan_to_num(f_classif(x, y)[0]))[:count],
    "L1": by_l1,
    "distilled, greedy start": distilled(1),
    "distilled, evolved": distilled(30),
}


def held_out(choose, x, y, groups, seed):
    predicted, parts = np.empty_like(y), partition(y, groups, FOLDS, seed + 1)
    for part in range(FOLDS):
        train, scaler = parts != part, StandardScaler()
        known, new = scaler.fit_transform(x[train]), scaler.transform(x[~train])
        kept = choose(known, y[train], int(SHARE * x.shape[1]), seed * FOLDS + part)
        own = None if groups is None else groups[train]
        predicted[~train] = (
            KernelMachine().fit(known[:, kept], y[train], groups=own).predict(new[:, kept])
        )
    return balanced_accuracy_score(y, predicted)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Data |", " | ".join(METHODS), "|")
    for path in options.files:
        data = np.load(path)
        x, y = (
            np.nan_to_num(data["X"]).astype(float),
            np.unique(data["y"].ravel(), return_inverse=True)[1],
        )
        scores = [
            np.mean([held_out(choose, x, y, data.get("groups"), s) for s in range(options.seeds)])
            for choose in METHODS.values()
        ]
        print(
            f"| {path.stem} |", " | ".join(f"{100 * each:.1f}" for each in scores), "|", flush=True
        )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
