"""Stacking: an RBF support vector machine on all the members' class probabilities."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from paretofuse.evaluation.folds import inner_splits
from paretofuse.fusion.base import StackingData
from paretofuse.fusion.stacking import StackingRule
from paretofuse.values import Floats, Ints

CALIBRATION_FOLDS = 3


class SvmStacker(StackingRule):
    """Stacking by a support vector machine with an RBF kernel.

    A softmax with one temperature turns its decision values into probabilities without changing
    their order. The temperature is fitted on held-out groups.
    """

    def __init__(self, c: float = 1.0) -> None:
        self.c = c

    def fit_stacker(self, x: Floats, data: StackingData) -> None:
        self.machine_ = _fit_machine(x, data.y, self.c)
        self.sharpness_ = self._calibrate(x, data.y, data.units)

    def predict_scores(self, x: Floats) -> Floats:
        return softmax(self.sharpness_ * _decide(self.machine_, x, len(self.classes_)), axis=1)

    def _calibrate(self, x: Floats, y: Ints, groups: Ints | None) -> float:
        splits = inner_splits(np.arange(len(y)), y, groups, CALIBRATION_FOLDS)
        if not splits:
            return 1.0
        decisions = np.zeros((len(y), len(self.classes_)))
        for split in splits:
            machine = _fit_machine(x[split.train], y[split.train], self.c)
            decisions[split.test] = _decide(machine, x[split.test], len(self.classes_))

        def log_loss(sharpness: float) -> float:
            return -log_softmax(sharpness * decisions, axis=1)[np.arange(len(y)), y].mean()

        return float(minimize_scalar(log_loss, bounds=(0.01, 10), method="bounded").x)


def _fit_machine(x: Floats, y: Ints, c: float) -> dict[str, Any]:
    """Fit one-against-one SVMs and return them as arrays: margins = kernel @ weights + bias."""
    classes = np.unique(y)
    if len(classes) < 2:
        return {"classes": classes}
    gamma = 1 / (x.shape[1] * x.var()) if x.var() > 0 else 1.0  # scikit-learn's "scale"
    svm = SVC(C=c, gamma=gamma, class_weight="balanced").fit(x, y)
    owner = np.repeat(np.arange(len(classes)), svm.n_support_)
    weights = [
        np.where(owner == i, svm.dual_coef_[j - 1], 0) + np.where(owner == j, svm.dual_coef_[i], 0)
        for i, j in combinations(range(len(classes)), 2)
    ]
    sign = -1 if len(classes) == 2 else 1  # scikit-learn flips the two-class machine
    machine = {"classes": classes, "gamma": gamma, "vectors": svm.support_vectors_}
    return machine | {"weights": sign * np.column_stack(weights), "bias": sign * svm.intercept_}


def _decide(machine: dict[str, Any], x: Floats, n_classes: int) -> Floats:
    """Return (samples, classes) decision values: pairwise wins, with margins to break ties."""
    wins, margins = np.zeros((2, len(x), n_classes))
    if len(machine["classes"]) > 1:
        kernel = rbf_kernel(x, machine["vectors"], gamma=machine["gamma"])
        duels = (kernel @ machine["weights"] + machine["bias"]).T
        for (i, j), margin in zip(combinations(machine["classes"], 2), duels, strict=True):
            wins[:, i] += margin >= 0
            wins[:, j] += margin < 0
            margins[:, i] += margin
            margins[:, j] -= margin
    return wins + margins / (3 * (abs(margins) + 1))
