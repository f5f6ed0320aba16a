"""Kernel ridge regression, with each group's held-out predictions in closed form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from paretofuse.evaluation.balance import padded_sizes
from paretofuse.values import Floats, Ints

# For kernels whose diagonal is about 1.
PENALTIES = [10 ** (step / 2) for step in range(-5, 4)]
MAX_LOGIT_SCALE = 15  # the most that calibration may stretch scores, in logits a standard deviation


class RidgeProblem(NamedTuple):
    """The targets, class-balancing weights and held-out parts of a ridge regression."""

    targets: Floats  # (samples, classes); each row sums to 1
    weights: Floats  # (samples,), with a mean of 1
    parts: list[Ints]
    scored: Floats  # (samples,): the weights in a held-out loss

    @classmethod
    def of(cls, targets: Floats, parts: Ints) -> "RidgeProblem":
        """Build it from (samples, classes) targets and the number of each sample's part."""
        weights = targets @ (1 / padded_sizes(targets.sum(axis=0)))
        rows: list[Ints] = [*map(np.flatnonzero, parts == np.unique(parts)[:, None])]
        # No fit can recognise a class that is held out whole, so its errors must steer nothing.
        is_spread = np.sum([targets[part].any(axis=0) for part in rows], axis=0) > 1
        scored = weights * (targets @ is_spread) if is_spread.any() else weights
        return cls(targets, weights / weights.mean(), rows, scored)

    def loss(self, logits: Floats) -> float:
        """Return the weighted log loss of (samples, classes) logits."""
        log_likelihoods = (log_softmax(logits, axis=1) * self.targets).sum(axis=1)
        return -np.average(log_likelihoods, weights=self.scored)

    def calibrate(self, scores: Floats) -> tuple[float, float]:
        """Return the factor that best turns scores into logits, and the resulting log loss."""
        unit = max(scores.std(), 1e-9)
        best = minimize_scalar(
            lambda factor: self.loss(factor / unit * scores),
            bounds=(0, MAX_LOGIT_SCALE),
            method="bounded",
            options={"xatol": 1e-3},
        )
        return best.x / unit, best.fun


class Solution(NamedTuple):
    """The fit at the penalty with the lowest held-out loss."""

    loss: float
    held_out: Floats  # (samples, classes) logits, each from a fit without its own part
    coefficients: Floats  # that give such logits


def _from_kernel(kernel: Floats, task: RidgeProblem, penalties: Sequence[float]) -> Solution:
    """Solve the dual problem, whose coefficients weight the kernel with each training sample."""
    roots = np.sqrt(task.weights)[:, None]
    values, vectors = np.linalg.eigh(roots * kernel * roots.T)
    projected, solutions = vectors.T @ (roots * _centred(task)), []
    for penalty in penalties:
        scaled = vectors / (values.clip(min=0) + penalty)
        dual, held_out = scaled @ projected, _centred(task)
        for part in task.parts:
            residuals = np.linalg.solve(scaled[part] @ vectors[part].T, dual[part])
            held_out[part] -= residuals / roots[part]
        factor, loss = task.calibrate(held_out)
        solutions.append(Solution(loss, factor * held_out, factor * roots * dual))
    return min(solutions, key=lambda solution: solution.loss)


def from_features(
    x: Floats, task: RidgeProblem, penalties: Sequence[float] = PENALTIES
) -> Solution:
    """Fit ridge regression on x at the best of the penalties. The coefficients apply to x.

    The kernel x @ x.T is only formed if there are at least half as many features as samples.
    """
    if x.shape[1] >= len(x) / 2:
        solution = _from_kernel((x @ x.T).astype(float), task, penalties)
        return solution._replace(coefficients=x.T @ solution.coefficients)
    roots, targets = np.sqrt(task.weights)[:, None], _centred(task)

    moments = [_moments(roots[part] * x[part], roots[part] * targets[part]) for part in task.parts]
    whole, held_out = sum(moments[1:], moments[0]), np.empty((len(penalties), *targets.shape))
    for part, part_moments in zip(task.parts, moments, strict=True):
        others = whole - part_moments
        held_out[:, part] = x[part] @ np.array([_solved(others, alpha) for alpha in penalties])
    factors, losses = zip(*map(task.calibrate, held_out), strict=True)
    best = int(np.argmin(losses))
    coefficients = _solved(whole, penalties[best])
    return Solution(losses[best], factors[best] * held_out[best], factors[best] * coefficients)


def _moments(x: Floats, targets: Floats) -> Floats:
    return np.vstack([x.T @ x, targets.T @ x])


def _solved(moments: Floats, penalty: float) -> Floats:
    """Solve for one penalty. A Cholesky factor for each is faster than one eigendecomposition."""
    width = moments.shape[1]
    gram = moments[:width].copy()
    gram.flat[:: width + 1] += penalty
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, moments[width:].T, check_finite=False)


def _centred(task: RidgeProblem) -> Floats:
    return task.targets - 1 / task.targets.shape[1]
