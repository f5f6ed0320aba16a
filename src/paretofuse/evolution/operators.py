"""Bit strings as a pymoo problem, and the operators that every algorithm shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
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


class BitStrings(Problem):
    """Two objectives, both minimised. Masks are never empty, nor have over `most` bits set. They
    start at varied densities, unless `first` gives as many as it is asked for."""

    def __init__(
        self,
        n_bits: int,
        are_masks: bool,
        first: Callable[[int], Bools | None] = lambda count: None,
        most: int | None = None,
    ) -> None:
        super().__init__(n_var=n_bits, n_obj=2, xl=0, xu=1, vtype=bool)
        self.are_masks, self.first, self.most = are_masks, first, most or n_bits


class RandomBits(Sampling):
    def _do(self, problem: BitStrings, n: int, *, random_state: Generator, **_: Any) -> Bools:
        if (given := problem.first(n)) is not None:
            return given
        density = random_state.uniform(0.05, 0.95, (n, 1)) if problem.are_masks else 0.5
        return random_state.random((n, problem.n_var)) < density


class KeepWithinBounds(Repair):
    def _do(self, problem: BitStrings, bits: Bools, *, random_state: Generator, **_: Any) -> Bools:
        if problem.are_masks:
            empty = np.flatnonzero(~bits.any(axis=1))
            bits[empty, random_state.integers(problem.n_var, size=len(empty))] = True
        for row in np.flatnonzero(bits.sum(axis=1) > problem.most):
            bits[row, random_state.permutation(np.flatnonzero(bits[row]))[problem.most :]] = False
        return bits


def binary_operators(crossover: float) -> dict[str, Any]:
    """Keyword arguments for any of pymoo's genetic algorithms."""
    return {
        "sampling": RandomBits(),
        "crossover": UniformCrossover(prob=crossover),
        "mutation": BitflipMutation(),
        "repair": KeepWithinBounds(),
        # A repeat costs no fit but counts against the budget, so a small space cannot stall.
        "eliminate_duplicates": False,
    }
