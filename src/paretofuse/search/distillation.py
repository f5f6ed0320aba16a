"""Choosing the features that best imitate a smooth model of all of them.

A wrapper chooses by held-out scores, and soon fits their noise. This fitness holds nothing out, is
smooth, and sees the labels only through a heavily regularised teacher.
"""

import numpy as np
from scipy.linalg import solve

from paretofuse.learners.kernel import squash
from paretofuse.learners.ridge import RidgeProblem
from paretofuse.search.problem import Genome, SearchProblem
from paretofuse.values import Bools, Floats, Ints

TEACHER_PENALTY = 3.0  # for a kernel whose diagonal is about 1
# The student's penalty grows with the samples, as if the features were noisy, and with the features
# allowed, since otherwise a wide student could match the teacher with any of them.
PENALTY_PER_SAMPLE, PENALTY_PER_FEATURE = 0.3, 2.0
DECIMALS = 6  # of a loss, which is computed in single precision


class Student:
    """A ridge model that imitates the teacher from a subset of the features.

    Parameters
    ----------
    x, y : standardised features, and their labels.
    max_features : the most features that a subset may keep.
    """

    def __init__(self, x: Floats, y: Ints, max_features: int) -> None:
        task = RidgeProblem.of(np.eye(y.max() + 1)[y][:, np.unique(y)], y)
        roots, x = np.sqrt(task.weights, dtype=np.float32)[:, None], squash(x)
        x = roots * (x - np.average(x, axis=0, weights=task.weights).astype(np.float32))
        centred = roots * (task.targets - 1 / task.targets.shape[1])
        targets = x @ _ridge(x, centred, TEACHER_PENALTY * (x**2).sum() / len(x) + 1e-9)
        self._penalty = PENALTY_PER_SAMPLE * len(x) + PENALTY_PER_FEATURE * max_features
        self._total = (targets**2).sum() or 1.0
        if len(x) > x.shape[1]:  # only the products matter, and a square matrix has the same
            basis, x = np.linalg.qr(x)
            targets = basis.T @ targets
        self._rows, self._targets = np.ascontiguousarray(x.T), targets.astype(np.float32)
        self._covariances = self._rows @ self._targets

    def loss(self, mask: Bools) -> float:
        """Return the share of the teacher's variance that these features leave unexplained."""
        weights = _ridge(self._rows[mask].T, self._targets, self._penalty)
        return 1 - float((weights * self._covariances[mask]).sum() / self._total)

    def greedy(self, count: int) -> Ints:
        """Return the features in the order of greedy forward selection, by pivoted Cholesky."""
        rows, covariances, order = self._rows, self._covariances.copy(), np.empty(count, int)
        variances = np.einsum("ij,ij->i", rows, rows) + np.float32(self._penalty)
        factor = np.empty((count, len(rows)), np.float32)
        for step in range(count):
            gain = np.einsum("ij,ij->i", covariances, covariances) / variances
            gain[order[:step]] = -1
            order[step] = best = gain.argmax()
            root = np.sqrt(variances[best])
            factor[step] = (rows @ rows[best] - factor[:step, best] @ factor[:step]) / root
            covariances -= np.outer(factor[step], covariances[best] / root)
            variances -= factor[step] ** 2
        return order


class Distillation(SearchProblem):
    """The share of the teacher's variance that a subset explains, against its number of features.

    Parameters
    ----------
    x, y : standardised features, and their labels.
    max_share : the largest share of the features that a subset may keep.
    """

    title, cost_name, score_name = "Feature selection", "Features kept", "Full model explained"

    def __init__(self, x: Floats, y: Ints, max_share: float) -> None:
        n_features = x.shape[1]
        max_features = max(1, int(max_share * n_features + 1e-9))
        super().__init__(Genome(n_features, max_set_bits=max_features), max_cost=max_features)
        self._student, self._ranks = Student(x, y, max_features), np.full(n_features, n_features)
        self._ranks[self._student.greedy(max_features)] = np.arange(max_features)

    def starting_points(self, count: int) -> Bools:
        """Start from the greedy subsets, at evenly spread sizes."""
        return self._ranks < np.linspace(self.max_cost, 1, count).round()[:, None]

    def evaluate(self, solutions: Bools) -> Floats:
        return np.array([1 - round(self._student.loss(mask), DECIMALS) for mask in solutions])

    def objectives(self, solutions: Bools, scores: Floats) -> Floats:
        """Minimise the rounded loss itself, without the noise of subtracting from 1 twice."""
        return np.column_stack(
            [(1 - scores).round(DECIMALS), self.costs(solutions) / self.max_cost]
        )


def _ridge(x: Floats, targets: Floats, penalty: float) -> Floats:
    """Return the weights of ridge regression, from the smaller of the primal and dual systems."""
    is_wide = x.shape[1] > len(x)
    gram = x @ x.T if is_wide else x.T @ x
    gram.flat[:: len(gram) + 1] += penalty
    solved = solve(gram, targets if is_wide else x.T @ targets, assume_a="pos", check_finite=False)
    return x.T @ solved if is_wide else solved
