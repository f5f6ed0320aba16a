"""The `compact` recipe's search. Its fitness is cheap, so one worker runs the whole of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.model.framing import learner_input
from paretofuse.search.distillation import distil
from paretofuse.stages.splits import training_rows
from paretofuse.values import Dataset, Fold, Front, Reducer, Reduction, Split


def select(
    fold: Fold,
    datasets: list[Dataset],
    reductions: list[Reduction],
    algorithm: str,
    arguments: dict[str, Any],
    **budget: Any,
) -> Front:
    """Each inner split has a search of its own, so the fuser learns from groups that none saw."""

    def search(split: Split, reducers: list[Reducer]) -> Front:
        rows = training_rows(fold, split, datasets)
        x = learner_input(datasets, reducers, None, rows)
        return distil(x, fold.labels[rows], ALGORITHMS.build(algorithm, arguments), **budget)

    inner = [
        search(split, [each.inner[number] for each in reductions]).solutions[-1]
        for number, split in enumerate(fold.inner)
    ]
    front = search(fold.outer, [each.outer for each in reductions])
    return replace(front, rehearsed=np.array(inner))
