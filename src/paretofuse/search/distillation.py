"""Choosing the features that best imitate a smooth model of all of them.

A wrapper chooses by held-out scores, and soon fits their noise. This fitness holds nothing out, is
smooth, and sees the labels only through a heavily regularised teacher.
"""

import numpy as np
from pymoo.core.algorithm import Algorithm
from scipy.linalg import solve

from paretofuse.evolution.loop import distinct_front, evolve
from paretofuse.evolution.operators import BitStrings
from paretofuse.learners.kernel import squash
from paretofuse.learners.ridge import Task
from paretofuse.values import Bools, Floats, Front, Ints

TEACHER_PENALTY = 3.0  # for a kernel whose diagonal is about 1
# The student's penalty: for each sample, as if every feature were blurred by noise; and for each
# feature allowed, as the teacher's is, or a wide student would match the samples by any features.
BLUR, PENALTY_A_FEATURE = 0.3, 2.0


class Student:
    def __init__(self, x: Floats, y: Ints, most: int) -> None:
        """x is standardised, and `most` of its features may be kept."""
        task = Task.of(np.eye(y.max() + 1)[y][:, np.unique(y)], y)
        roots, x = np.sqrt(task.weights, dtype=np.float32)[:, None], squash(x)
        x = roots * (x - np.average(x, axis=0, weights=task.weights).astype(np.float32))
        centred = roots * (task.targets - 1 / task.targets.shape[1])
        targets = x @ _ridge(x, centred, TEACHER_PENALTY * (x**2).sum() / len(x) + 1e-9)
        self._penalty = BLUR * len(x) + PENALTY_A_FEATURE * most
        self._total = (targets**2).sum() or 1.0
        if len(x) > x.shape[1]:  # only the products matter, and a square matrix has the same
            basis, x = np.linalg.qr(x)
            targets = basis.T @ targets
        self._rows, self._targets = np.ascontiguousarray(x.T), targets.astype(np.float32)
        self._pull = self._rows @ self._targets

    def loss(self, mask: Bools) -> float:
        """The share of the teacher's variance that these features leave unexplained."""
        weights = _ridge(self._rows[mask].T, self._targets, self._penalty)
        return 1 - float((weights * self._pull[mask]).sum() / self._total)

    def greedy(self, count: int) -> Ints:
        """The features that in turn lower the loss most, by a pivoted Cholesky factorisation."""
        rows, pull, order = self._rows, self._pull.copy(), np.empty(count, int)
        left = np.einsum("ij,ij->i", rows, rows) + np.float32(self._penalty)
        factor = np.empty((count, len(rows)), np.float32)
        for step in range(count):
            gain = np.einsum("ij,ij->i", pull, pull) / left
            gain[order[:step]] = -1
            order[step] = best = gain.argmax()
            root = np.sqrt(left[best])
            factor[step] = (rows @ rows[best] - factor[:step, best] @ factor[:step]) / root
            pull -= np.outer(factor[step], pull[best] / root)
            left -= factor[step] ** 2
        return order


def distil(
    x: Floats, y: Ints, algorithm: Algorithm, *, max_share: float, generations: int, seed: int
) -> Front:
    """Evolve the greedy subsets further. The scores are the shares of variance explained."""
    n_features = x.shape[1]
    most = max(1, int(max_share * n_features + 1e-9))
    student, ranks = Student(x, y, most), np.full(n_features, n_features)
    ranks[student.greedy(most)] = np.arange(most)
    known: dict[bytes, float] = {}

    def objectives_of(masks: Bools) -> Floats:
        names = [np.packbits(mask).tobytes() for mask in masks]
        for name, mask in zip(names, masks, strict=True):
            if name not in known:
                known[name] = round(student.loss(mask), 6)
        return np.column_stack([[known[name] for name in names], masks.sum(axis=1) / most])

    def first(count: int) -> Bools:
        return ranks < np.linspace(most, 1, count).round()[:, None]

    problem = BitStrings(n_features, are_masks=True, first=first, most=most)
    outcome = evolve(algorithm, problem, objectives_of, generations=generations, seed=seed)
    front = distinct_front(outcome.objectives)
    masks = outcome.genomes[front]
    return Front(masks, masks.sum(axis=1), 1 - outcome.objectives[front, 0], outcome.history)


def _ridge(x: Floats, targets: Floats, penalty: float) -> Floats:
    """The weights, through the smaller of the primal and the dual system."""
    is_wide = x.shape[1] > len(x)
    gram = x @ x.T if is_wide else x.T @ x
    gram.flat[:: len(gram) + 1] += penalty
    options = {"assume_a": "pos", "check_finite": False}
    return (
        x.T @ solve(gram, targets, **options) if is_wide else solve(gram, x.T @ targets, **options)
    )
