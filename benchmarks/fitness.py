"""`score_subsets` beside scikit-learn: the same data, masks and folds, one core each.

./run python benchmarks/fitness.py [--all]
"""

import argparse
import time
import warnings

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from paretofuse import score_subsets

ROUNDS = 5
# learner, samples, features, share of features kept, masks in a round
PAPER_SHAPE = [("mlp", 360, 100, 0.5, 60)]
OTHERS = [
    ("knn", 360, 100, 0.5, 60),
    ("ridge", 360, 100, 0.5, 60),
    ("mlp", 480, 988, 0.1, 60),
    ("mlp", 1800, 649, 0.3, 12),
]


def peer(learner, n_samples):
    if learner == "knn":
        return KNeighborsClassifier(5)
    if learner == "ridge":
        return RidgeClassifier(alpha=1)
    return MLPClassifier(
        (16,),
        learning_rate_init=0.01,
        batch_size=n_samples,
        max_iter=100,
        n_iter_no_change=101,
        random_state=0,
    )


def compare(learner, n_samples, n_features, share, n_masks):
    x, y = make_classification(
        n_samples, n_features, n_informative=30, n_classes=7, n_clusters_per_class=1, random_state=0
    )
    x = scale(x).astype(np.float32)
    folds = list(StratifiedKFold(3).split(x, y))
    model = peer(learner, len(folds[0][0]))

    def theirs(masks):
        return [np.mean(cross_val_predict(model, x[:, mask], y, cv=folds) == y) for mask in masks]

    def ours(masks):
        return score_subsets(x, y, masks, learner=learner, cv=folds)

    seconds, accuracies = {theirs: [], ours: []}, {theirs: [], ours: []}
    rng = np.random.default_rng(0)
    for side in seconds:
        side(np.ones((1, n_features), bool))  # imports and first calls are not the subject
    for _ in range(ROUNDS):  # in turns, so that a busy moment hits both
        masks = rng.random((n_masks, n_features)) < share
        for side in seconds:
            start = time.perf_counter()
            accuracies[side].append(side(masks))
            seconds[side].append(time.perf_counter() - start)
    slow, fast = (1e3 * np.median(seconds[side]) / n_masks for side in (theirs, ours))
    print(
        f"| {learner} | {n_samples} × {n_features}, {share:.0%} | {slow:.1f} | {fast:.2f} "
        f"| {slow / fast:.1f}× | {100 * np.mean(accuracies[theirs]):.1f} "
        f"| {100 * np.mean(accuracies[ours]):.1f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also other wrappers and larger data")
    cases = PAPER_SHAPE + (OTHERS if parser.parse_args().all else [])
    print("| Wrapper | Data, kept | scikit-learn, ms a mask | Ours | Ratio | Accuracy % | Ours |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case in cases:
            compare(*case)


if __name__ == "__main__":
    main()
