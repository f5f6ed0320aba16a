"""The fuzzy-input fuzzy-output support vector machine."""

from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from paretofuse.evaluation.folds import inner_splits
from paretofuse.fusion.base import normalise
from paretofuse.learners.base import FuzzyLearner
from paretofuse.values import Floats, Ints, Profiles

CALIBRATION_FOLDS = 3


class FuzzySvm(FuzzyLearner):
    """One machine for each class against the rest, in which a sample counts on both sides by its
    membership. A sigmoid, fitted on groups that the machine has not seen, gives the output."""

    def __init__(self, c: float = 1.0, kernel: str = "rbf", gamma: float | None = None) -> None:
        self.c = c
        self.kernel = kernel
        self.gamma = gamma  # None is 1 / features, which suits standardised ones

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        self.machines_ = [self._fit_machine(x, wanted) for wanted in targets.T]
        margins = self.margins(x)  # these stay only if there is a single group to train on
        labels = targets.argmax(axis=1)
        for split in inner_splits(np.arange(len(x)), labels, groups, CALIBRATION_FOLDS):
            for column, wanted in zip(margins.T, targets.T, strict=True):
                machine = self._fit_machine(x[split.train], wanted[split.train])
                column[split.test] = self._margin(machine, x[split.test])
        self.sigmoids_ = np.array(
            [fit_sigmoid(*pair) for pair in zip(margins.T, targets.T, strict=True)]
        )

    def margins(self, x: Floats) -> Floats:
        return np.column_stack([self._margin(machine, x) for machine in self.machines_])

    def respond(self, x: Floats) -> Profiles:
        slopes, shifts = self.sigmoids_.T
        outputs = expit(slopes * self.margins(np.asarray(x, float)) + shifts)
        return Profiles.of(normalise(outputs)[None])

    def _fit_machine(self, x: Floats, membership: Floats) -> dict[str, Any]:
        weights, sides = np.append(membership, 1 - membership), np.repeat([1, -1], len(x))
        kept = np.flatnonzero(weights > 1e-12)
        if len(np.unique(sides[kept])) == 1:
            return {"bias": float(sides[kept[0]])}
        svm = SVC(C=self.c, kernel=self.kernel, gamma=self.gamma or "auto")
        svm.fit(x[kept % len(x)], sides[kept], sample_weight=weights[kept])
        bias = float(svm.intercept_[0])
        return {"vectors": svm.support_vectors_, "weights": svm.dual_coef_[0], "bias": bias}

    def _margin(self, machine: dict[str, Any], x: Floats) -> Floats:
        if "vectors" not in machine:
            return np.full(len(x), machine["bias"])
        kernel = pairwise_kernels(
            x, machine["vectors"], metric=self.kernel, filter_params=True, gamma=self.gamma
        )
        return kernel @ machine["weights"] + machine["bias"]


def fit_sigmoid(margins: Floats, membership: Floats) -> Floats:
    """Slope and shift, by least squares. The slope is not negative, so the order is kept."""

    def errors(sigmoid: Floats) -> Floats:
        return expit(sigmoid[0] * margins + sigmoid[1]) - membership

    return least_squares(errors, [1.0, 0.0], bounds=([0, -np.inf], np.inf)).x
