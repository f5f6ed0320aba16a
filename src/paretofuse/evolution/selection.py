"""Choosing parents by cost: lower is better."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from scipy.stats import rankdata

from paretofuse.values import Bools, Floats, Ints

# Given each contestant's cost, the positions of this many parents.
Selection = Callable[[Floats, int, Generator], Ints]


def tournament(size: int) -> Selection:
    def select(costs: Floats, count: int, rng: Generator) -> Ints:
        drawn = [rng.choice(len(costs), min(size, len(costs)), replace=False) for _ in range(count)]
        return np.array([rivals[costs[rivals].argmin()] for rivals in drawn], int)

    return select


def roulette(costs: Floats, count: int, rng: Generator) -> Ints:
    weights = costs.max() - costs + 1e-12
    return rng.choice(len(costs), count, p=weights / weights.sum())


def by_rank(costs: Floats, count: int, rng: Generator) -> Ints:
    weights = rankdata(-costs)
    return rng.choice(len(costs), count, p=weights / weights.sum())


def choose_parents(costs: Floats, count: int, select: Selection, rng: Generator) -> Ints:
    """From (contestants, criteria) costs: each criterion fills an equal share of the places."""
    first = rng.integers(costs.shape[1])  # who gets the odd place
    criteria = (first + np.arange(count)) % costs.shape[1]
    shares = [select(column, np.sum(criteria == k), rng) for k, column in enumerate(costs.T)]
    return rng.permutation(np.concatenate(shares))


def covers(some: Floats, others: Floats) -> Bools:
    """(some, others): whether the one is at least as good as the other in every objective."""
    return np.logical_and.reduce(some[:, None] <= others, axis=2)


def front_numbers(objectives: Floats) -> Ints:
    return NonDominatedSorting().do(objectives, return_rank=True)[1]


def crowded_order(objectives: Floats) -> Ints:
    """Positions by front number, then by falling crowding distance."""
    fronts, crowding = front_numbers(objectives), np.empty(len(objectives))
    for number in np.unique(fronts):
        crowding[fronts == number] = calc_crowding_distance(objectives[fronts == number])
    return np.lexsort([-crowding, fronts])
