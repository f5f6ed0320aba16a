"""`score_subsets` beside scikit-learn: the same data, masks and folds, one core each."""

import numpy as np
import torch
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from benchmarks.bench import percent, seven_classes, timed
from benchmarks.peers.models import EPOCHS, HIDDEN, network, pooled_accuracy
from paretofuse import score_subsets
from paretofuse.device import our_kernels

ROUNDS, MASKS = 5, 60
CASES = [  # wrapper, samples, features, share kept, the ratio that we aim for
    ("mlp", 360, 100, 0.5, 20),
    ("knn", 360, 100, 0.5, 20),
    ("ridge", 360, 100, 0.5, 20),
    ("mlp", 480, 988, 0.1, 10),
    ("mlp", 1800, 649, 0.3, 5),
    *((wrapper, 3600, 1000, 0.2, "") for wrapper in ("mlp", "knn", "ridge")),
]
PEERS = {"knn": lambda _: KNeighborsClassifier(5), "ridge": lambda _: RidgeClassifier(alpha=1)}


def rows(bench):
    with threadpool_limits(1), our_kernels():
        peak = product_peak()
        yield {"Float32 matrix products, one core": f"{peak / 1e9:.0f} GFLOP/s"}
        yield from (compare(*case, peak) for case in CASES if bench.wants(f"{case[0]} {case[1]}"))


def product_peak():
    """Operations a second in large products, by the faster of NumPy and torch."""
    square = np.ones((2048, 2048), np.float32)
    both = square, torch.from_numpy(square)
    return 2 * 2048**3 / min(timed(each.__matmul__, each)[0] for each in both for _ in range(5))


def compare(wrapper, n_samples, n_features, share, aim, peak):
    x, y = seven_classes(n_samples, n_features)
    folds = list(StratifiedKFold(3).split(x, y))
    model, rng = PEERS.get(wrapper, network)(len(folds[0][0])), np.random.default_rng(0)
    sides = [
        lambda masks: [pooled_accuracy(model, x[:, mask], y, folds) for mask in masks],
        lambda masks: score_subsets(x, y, masks, learner=wrapper, cv=folds),
    ]
    rounds = [
        rng.random((n, n_features)) < share
        for n in [1] + [MASKS] * (1 if n_samples > 1000 else ROUNDS)
    ]
    # In turns, so that a busy moment hits both. The first round pays for the imports.
    found = [[timed(side, masks) for side in sides] for masks in rounds][1:]
    slow, fast = np.median([[seconds for seconds, _ in pair] for pair in found], axis=0) / MASKS
    theirs, ours = np.mean([[scores for _, scores in pair] for pair in found], axis=(0, 2))
    # Two products of the first layer and three of the second, on twice the samples in 3 folds.
    operations = 2 * HIDDEN * (2 * (share * n_features + 1) + 3 * 7) * 2 * n_samples * EPOCHS
    return {
        "Wrapper": f"`{wrapper}`",
        "Samples × features, kept": f"{n_samples} × {n_features}, {share:.0%}",
        "scikit-learn, ms a mask": f"{1e3 * slow:.1f}",
        "Ours": f"{1e3 * fast:.2f}",
        "Ratio": f"{slow / fast:.1f}×",
        "Aim": aim and f"{aim}×",
        "Accuracy %, theirs and ours": f"{percent(theirs)}, {percent(ours)}",
        "Share of peak": f"{operations / fast / peak:.0%}" if wrapper == "mlp" else "",
    }
