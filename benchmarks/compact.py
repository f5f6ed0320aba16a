"""Held-out UAR of a tenth of the features, by the way in which they are chosen.

Each seed draws its own five outer folds. Every subset is
chosen on the training part alone, and then given to the same kernel machine.
"""

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif
from sklearn.linear_model import lars_path
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.bench import percent
from benchmarks.corpora import EMOBASE, clip_features, javanese_features
from paretofuse.evaluation.folds import partition
from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.learners.kernel import KernelMachine
from paretofuse.search.distillation import Distillation
from paretofuse.search.problem import solve

SHARE, FOLDS, SEEDS = 0.1, 5, 3


def distilled(generations):
    def choose(x, y, count, seed):
        settings = ALGORITHMS.parse({"algorithm": "nsga2", "generations": generations})
        return np.flatnonzero(solve(Distillation(x, y, SHARE), settings.evolution(seed)).chosen)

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


def problems(corpora):
    """Name, features, labels and groups."""
    x, y, speakers = clip_features(corpora / "emodb", file=EMOBASE)
    yield "EmoDB, emobase", np.hstack(x), y, speakers
    x, y, speakers = javanese_features(corpora)
    yield "javanese-av, emobase and markers joined", np.hstack(x), y, speakers
    tables = {path.stem: pd.read_csv(path, index_col="id") for path in corpora.glob("mfeat/*.csv")}
    y = tables.pop("manifest")["digit"]
    x = np.hstack([tables[view].loc[y.index] for view in sorted(tables)])
    yield "mfeat, six views joined", x, y, None
    for name in "Isolet", "Madelon", "Arcene":
        data = np.load(corpora / f"wide/{name.lower()}.npz")
        yield name, data["X"], data["y"].ravel(), None


def rows(bench):
    for name, x, labels, groups in (p for p in problems(bench.corpora) if bench.wants(p[0])):
        data = np.nan_to_num(x).astype(float), np.unique(labels, return_inverse=True)[1], groups
        with threadpool_limits(1):
            yield {"Data": name} | {
                method: percent(np.mean([held_out(choose, *data, seed) for seed in range(SEEDS)]))
                for method, choose in METHODS.items()
            }
