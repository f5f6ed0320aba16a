"""Bit strings as a pymoo problem, and the selection and variation that the algorithms share.

Costs and objectives are minimised. A `Selection` takes each candidate's cost and a count, and
returns the positions of that many parents.
"""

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

Selection = Callable[[Floats, int, Generator], Ints]


def tournament(size: int) -> Selection:
    """Return a selection in which each parent is the best of `size` random candidates."""

    def select(costs: Floats, count: int, rng: Generator) -> Ints:
        drawn = [rng.choice(len(costs), min(size, len(costs)), replace=False) for _ in range(count)]
        return np.array([entrants[costs[entrants].argmin()] for entrants in drawn], int)

    return select


def roulette(costs: Floats, count: int, rng: Generator) -> Ints:
    """Draw parents in proportion to how far their cost lies below the worst."""
    weights = costs.max() - costs + 1e-12
    return rng.choice(len(costs), count, p=weights / weights.sum())


def by_rank(costs: Floats, count: int, rng: Generator) -> Ints:
    """Draw parents in proportion to their rank, counted from the worst."""
    weights = rankdata(-costs)
    return rng.choice(len(costs), count, p=weights / weights.sum())


def choose_parents(costs: Floats, count: int, select: Selection, rng: Generator) -> Ints:
    """Choose parents by (candidates, criteria) costs, an equal share by each criterion."""
    first = rng.integers(costs.shape[1])  # the criterion that fills any spare place
    criteria = (first + np.arange(count)) % costs.shape[1]
    shares = [select(column, np.sum(criteria == k), rng) for k, column in enumerate(costs.T)]
    return rng.permutation(np.concatenate(shares))


def weakly_dominates(points: Floats, others: Floats) -> Bools:
    """Return, for each pair of points, whether the first is no worse in any objective."""
    return np.logical_and.reduce(points[:, None] <= others, axis=2)


def front_numbers(objectives: Floats) -> Ints:
    """Return the number of each point's non-dominated front, from 0 for the best."""
    return NonDominatedSorting().do(objectives, return_rank=True)[1]


def crowded_order(objectives: Floats) -> Ints:
    """Return the positions in NSGA-II's order: by front, then by falling crowding distance."""
    fronts, crowding = front_numbers(objectives), np.empty(len(objectives))
    for number in np.unique(fronts):
        crowding[fronts == number] = calc_crowding_distance(objectives[fronts == number])
    return np.lexsort([-crowding, fronts])


class BitStrings(Problem):
    """A pymoo problem over bit strings, with two objectives to minimise.

    Parameters
    ----------
    n_bits : the length of a string.
    are_masks : whether the strings select subsets. Masks are never empty, and start at varied
        densities.
    starting_points : gives this many strings for the first generation, or None for random ones.
    max_set_bits : the most bits that may be set in a string.
    """

    def __init__(
        self,
        n_bits: int,
        are_masks: bool,
        starting_points: Callable[[int], Bools | None] = lambda count: None,
        max_set_bits: int | None = None,
    ) -> None:
        super().__init__(n_var=n_bits, n_obj=2, xl=0, xu=1, vtype=bool)
        self.are_masks, self.starting_points = are_masks, starting_points
        self.max_set_bits = max_set_bits or n_bits


class RandomBits(Sampling):
    """Samples the first generation, unless the problem has starting points."""

    def _do(self, problem: BitStrings, n: int, *, random_state: Generator, **_: Any) -> Bools:
        if (given := problem.starting_points(n)) is not None:
            return given
        density = random_state.uniform(0.05, 0.95, (n, 1)) if problem.are_masks else 0.5
        return random_state.random((n, problem.n_var)) < density


class KeepWithinBounds(Repair):
    """Repairs a string with too few or too many set bits, by flipping random ones."""

    def _do(self, problem: BitStrings, bits: Bools, *, random_state: Generator, **_: Any) -> Bools:
        if problem.are_masks:
            empty = np.flatnonzero(~bits.any(axis=1))
            bits[empty, random_state.integers(problem.n_var, size=len(empty))] = True
        for row in np.flatnonzero(bits.sum(axis=1) > (limit := problem.max_set_bits)):
            bits[row, random_state.permutation(np.flatnonzero(bits[row]))[limit:]] = False
        return bits


def binary_operators(crossover: float) -> dict[str, Any]:
    """Return the keyword arguments that make a pymoo genetic algorithm work on `BitStrings`."""
    return {
        "sampling": RandomBits(),
        "crossover": UniformCrossover(prob=crossover),
        "mutation": BitflipMutation(),
        "repair": KeepWithinBounds(),
        # Duplicates are scored from a cache, and allowing them keeps a small search from stalling.
        "eliminate_duplicates": False,
    }
