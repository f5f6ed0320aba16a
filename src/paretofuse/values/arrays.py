"""Array types, and arithmetic on runs of unequal length that lie end to end in one array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

NO_LABEL = -1


def offsets_of(lengths: ArrayLike) -> Ints:
    """Return where each run starts, and then where the last one ends.

    >>> offsets_of([2, 3]).tolist()
    [0, 2, 5]
    """
    return np.append(0, np.cumsum(lengths, dtype=int))


def resampled(starts: Ints, lengths: Ints, wanted: Ints) -> Ints:
    """Return the indices that stretch each run to its wanted length, by the nearest item."""
    run = np.repeat(np.arange(len(wanted)), wanted)
    place = np.arange(len(run)) - offsets_of(wanted)[run]
    return starts[run] + (2 * place + 1) * lengths[run] // (2 * wanted[run])


def squared_distances(points: Floats, others: Floats) -> Floats:
    """Return the (points, others) squared Euclidean distances, by one matrix product."""
    points, others = np.asarray(points, float), np.asarray(others, float)
    squares = points @ (-2 * others).T
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares.clip(min=0, out=squares)
