"""Array types, and a little arithmetic. Runs of unequal length lie end to end in one array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

NO_LABEL = -1


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each run starts, then the end."""
    return np.append(0, np.cumsum(lengths, dtype=int))


def resampled(starts: Ints, lengths: Ints, wanted: Ints) -> Ints:
    """The indices that give each run its wanted length, by the item nearest in relative time."""
    run = np.repeat(np.arange(len(wanted)), wanted)
    place = np.arange(len(run)) - offsets_of(wanted)[run]
    return starts[run] + (2 * place + 1) * lengths[run] // (2 * wanted[run])


def squared_distances(points: Floats, others: Floats) -> Floats:
    """(points, others), by one matrix product."""
    points, others = np.asarray(points, float), np.asarray(others, float)
    squares = points @ (-2 * others).T
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares.clip(min=0, out=squares)
