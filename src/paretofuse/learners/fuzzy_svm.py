"""The fuzzy-input fuzzy-output support vector machine."""

from dataclasses import dataclass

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
MAX_ROWS_IN_A_KERNEL = 5000  # 200 MB, and as much again for a machine's copy


@dataclass(eq=False, repr=False)
class FuzzySvm(FuzzyLearner):
    """One-against-rest SVMs that take soft labels and give soft outputs.

    A sample counts on both sides of each machine, weighted by its membership. A sigmoid that is
    fitted on held-out groups turns each margin into a membership.
    """

    c: float = 1.0
    kernel: str = "rbf"
    gamma: float | None = None  # None is 1 / features, which suits standardised ones

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        self.machines_ = self._fit_machines(x, targets)
        splits = inner_splits(np.arange(len(x)), targets.argmax(axis=1), groups, CALIBRATION_FOLDS)
        margins = np.empty(targets.shape) if splits else self.margins(x)  # a single group has none
        for split in splits:
            machines = self._fit_machines(x[split.train], targets[split.train])
            margins[split.test] = self._margins(machines, x[split.test])
        self.sigmoids_ = np.array([*map(fit_sigmoid, margins.T, targets.T)])

    def margins(self, x: Floats) -> Floats:
        """Return the (samples, classes) decision values."""
        return self._margins(self.machines_, x)

    def respond(self, x: Floats) -> Profiles:
        slopes, shifts = self.sigmoids_.T
        outputs = expit(slopes * self.margins(np.asarray(x, float)) + shifts)
        return Profiles.of(normalise(outputs)[None])

    def _fit_machines(self, x: Floats, targets: Floats) -> dict[str, Floats]:
        """Fit a machine for each class, on shared vectors: margins = kernel @ weights + bias."""
        # libsvm computes a kernel pair by pair and for each class anew, but in little memory.
        most_rows = len(x) + (targets.max(axis=1) < 1).sum()
        gram = self._kernel(x, x) if most_rows <= MAX_ROWS_IN_A_KERNEL else None
        fits = [self._fit_machine(x, gram, membership) for membership in targets.T]
        weights, bias = map(np.array, zip(*fits, strict=True))
        used = weights.any(axis=0)
        return {"vectors": x[used], "weights": weights.T[used], "bias": bias}

    def _fit_machine(
        self, x: Floats, gram: Floats | None, membership: Floats
    ) -> tuple[Floats, float]:
        """Fit one class's machine, and return each sample's weight and the bias."""
        shares = np.column_stack([1 - membership, membership])
        rows, sides = np.nonzero(shares > 1e-12)
        if len(np.unique(sides)) == 1:
            return np.zeros(len(x)), 2.0 * sides[0] - 1
        kernel = self.kernel if gram is None else "precomputed"
        svm = SVC(C=self.c, kernel=kernel, gamma=self.gamma or "auto")
        svm.fit(x[rows] if gram is None else gram[np.ix_(rows, rows)], sides, shares[rows, sides])
        weights = np.bincount(rows[svm.support_], svm.dual_coef_[0], len(x))
        return weights.astype(float), svm.intercept_[0]

    def _margins(self, machines: dict[str, Floats], x: Floats) -> Floats:
        if not len(machines["vectors"]):
            return np.tile(machines["bias"], (len(x), 1))
        return self._kernel(x, machines["vectors"]) @ machines["weights"] + machines["bias"]

    def _kernel(self, x: Floats, others: Floats) -> Floats:
        return pairwise_kernels(x, others, metric=self.kernel, filter_params=True, gamma=self.gamma)


def fit_sigmoid(margins: Floats, membership: Floats) -> Floats:
    """Fit a sigmoid's slope and shift by least squares. The slope is never negative."""

    def errors(sigmoid: Floats) -> Floats:
        return expit(sigmoid[0] * margins + sigmoid[1]) - membership

    return least_squares(errors, [1.0, 0.0], bounds=([0, -np.inf], np.inf)).x
