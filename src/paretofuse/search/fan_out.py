"""How a problem has its candidates scored without knowing where that happens."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.values import Floats

# Scores one batch of candidates. It runs beside the data, on a worker.
Fitness = Callable[[NDArray[Any]], Floats]
# Applies the fitness function to one generation's batches: by a loop in tests, on threads in
# ParetoSelector, and in a run on the executor's workers, with a checkpoint.
FanOut = Callable[[list[NDArray[Any]]], list[Floats]]


def in_one_call(fitness: Fitness, batches: list[NDArray[Any]]) -> list[Floats]:
    """Score all batches together. This suits a GPU, which a whole generation hardly fills."""
    ends = np.cumsum([len(batch) for batch in batches], dtype=int)
    return np.split(fitness(np.concatenate(batches)), ends[:-1]) if batches else []


def in_parts(fan_out: FanOut, n_workers: int, batches: list[NDArray[Any]]) -> list[Floats]:
    """Split the batches so that no worker is idle. A score must not depend on its batch."""
    each = max(1, n_workers // max(1, len(batches)))
    parts = [np.array_split(batch, min(each, len(batch))) for batch in batches]
    scores = iter(fan_out([part for own in parts for part in own]))
    return [np.concatenate([next(scores) for _ in own]) for own in parts]
