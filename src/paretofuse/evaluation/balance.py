"""Weighing samples so that the classes count equally, without letting a stray label rule a fit."""

import numpy as np

from paretofuse.values import Floats, Ints

SMALLEST_FULL_CLASS = 10


def padded_sizes(sizes: Floats | Ints) -> Floats:
    """Return the class sizes by whose inverse the samples are weighted.

    A class of one or two samples would give each the weight of a whole class. So a class is treated
    as if it had at least ten samples, or a quarter of the second largest class if that is fewer.
    """
    second_largest = np.sort(sizes)[-2:][0]
    return np.maximum(sizes, np.clip(second_largest / 4, 1, SMALLEST_FULL_CLASS))


def balanced_weights(labels: Ints, n_classes: int) -> Floats:
    """Return a weight for each sample, with a mean of 1."""
    weights = 1 / padded_sizes(np.bincount(labels, minlength=n_classes))[labels]
    return weights / weights.mean()
