"""The 95% interval of a score, or of a difference between two scores, over held-out groups.

This is Korn and Graubard's method for proportions from clustered samples: a Clopper-Pearson
interval on the effective number of samples, which the variance between the groups sets.
All counts have the shape (groups, classes), and a single group gives no interval.
"""

import math

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from paretofuse.targets.metrics import HitRate
from paretofuse.values import Floats

TAIL = 0.025
# A few groups can agree by chance, and a perfect score shows no variance at all. So the variance
# includes one more, imagined group whose score lies this far from the mean.
IMAGINED_DEVIATION = 0.15
# In cross-validation each group is tested by a model of the others, so their errors are correlated.
# That nearly doubles the variance for a model that only guesses, and matters less as it learns.
INFLATION_AT_CHANCE = 0.8


def score_interval(hits: Floats, counts: Floats, metric: HitRate) -> list[float] | None:
    """Return the interval of a score, given the right answers and all samples."""
    if len(counts) < 2:
        return None
    bounds = _interval(counts, hits, hits, metric, step=1, inflation=_inflation(hits, counts))
    return _rounded_outward(*bounds)


def difference_interval(
    first: Floats, second: Floats, both: Floats, counts: Floats, metric: HitRate
) -> list[float] | None:
    """Return the interval of the second system's score minus the first's.

    The arguments count the right answers of each system, those that they share, and all samples.
    A loss, a tie and a gain are scored 0, 0.5 and 1, which makes the difference a proportion.
    """
    if len(counts) < 2:
        return None
    gains, ties = second - both, counts - first - second + 2 * both
    inflation = _inflation((first + second) / 2, counts)
    low, high = _interval(counts, gains + ties / 2, gains + ties / 4, metric, 1 / 2, inflation)
    return _rounded_outward(2 * low - 1, 2 * high - 1)


def _interval(
    counts: Floats, sums: Floats, squares: Floats, metric: HitRate, step: float, inflation: float
) -> tuple[float, float]:
    """Return the interval of the mean of values in [0, 1] that lie `step` apart.

    `sums` and `squares` add up the values and their squares. For UAR the classes weigh the same.
    """
    counts, sums, squares = (
        each[:, counts.any(axis=0)] if metric.is_balanced else each.sum(axis=1, keepdims=True)
        for each in (counts, sums, squares)
    )
    sizes = counts.sum(axis=0)
    weights, means = 1 / (len(sizes) * sizes), sums.sum(axis=0) / sizes
    estimate = float(means.mean())
    n_groups = 1 / ((counts @ weights) ** 2).sum()  # fewer than there are, if a few dominate

    # A group pulls the mean toward itself, which the square root undoes (Bell and McCaffrey).
    residuals = (sums - means * counts) / np.sqrt((1 - counts / sizes).clip(min=1e-9))
    between_groups = ((residuals @ weights) ** 2).sum()
    between_samples = weights**2 @ (squares.sum(axis=0) - sizes * means**2)
    imagined = min(step * max(IMAGINED_DEVIATION / n_groups, weights.max()), 0.5)
    variance = max(between_groups, between_samples) + imagined**2
    variance *= (stdtrit(max(n_groups, 2), TAIL) / ndtri(TAIL)) ** 2

    centre = min(max(estimate, imagined), 1 - imagined)
    # A group is worth at least one sample, however alike its samples are.
    n_samples = max(centre * (1 - centre) / variance, n_groups) / inflation
    return _clopper_pearson(estimate * n_samples, (1 - estimate) * n_samples)


def _inflation(hits: Floats, counts: Floats) -> float:
    present = counts.any(axis=0)
    error = 1 - np.mean(hits.sum(axis=0)[present] / counts.sum(axis=0)[present])
    error_at_chance = 1 - 1 / max(present.sum(), 2)
    return 1 + INFLATION_AT_CHANCE * min(error / error_at_chance, 1) ** 2


def _clopper_pearson(successes: float, failures: float) -> tuple[float, float]:
    low = betaincinv(successes, failures + 1, TAIL) if successes > 1e-9 else 0.0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures > 1e-9 else 1.0
    return low, high


def _rounded_outward(low: float, high: float) -> list[float]:
    """Round to the tenth of a point that is shown, so that verdicts agree with the figures."""
    return [math.floor(1000 * low) / 1000, math.ceil(1000 * high) / 1000]
