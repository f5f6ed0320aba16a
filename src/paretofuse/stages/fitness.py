"""The half of a search that runs on the workers: each function builds a fitness function."""

from collections.abc import Callable
from typing import Any

from paretofuse.search.fitness import design_fitness, subset_fitness
from paretofuse.search.racing import Entries
from paretofuse.stages.splits import chosen_columns, inner_holdouts
from paretofuse.values import Dataset, Floats, Fold, Front, Ints, Reduction


def of_subsets(
    fold: Fold, datasets: list[Dataset], reductions: list[Reduction], **settings: Any
) -> Callable[[Entries], Floats]:
    return subset_fitness(inner_holdouts(fold, datasets, reductions, None), **settings)


def of_designs(
    fold: Fold,
    datasets: list[Dataset],
    reductions: list[Reduction],
    selection: Front | None = None,
    **settings: Any,
) -> Callable[[Ints], Floats]:
    splits = inner_holdouts(fold, datasets, reductions, chosen_columns(selection))
    return design_fitness(splits, **settings)
