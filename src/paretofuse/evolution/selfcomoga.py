"""SelfCOMOGA (Ivanov and Sopov 2013): three algorithms compete for one population.

This is a reconstruction. The outline is the authors'; the islands, the three criteria and every
number are our choices, for we found no full description.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from scipy.spatial import KDTree

from paretofuse.evolution.algorithms import Nsga2, Spea, Vega
from paretofuse.evolution.island import Island
from paretofuse.evolution.operators import crowded_order, weakly_dominates
from paretofuse.values import Floats
from paretofuse.values.fronts import front_indices

ISLANDS = {"vega": Vega, "nsga2": Nsga2, "spea": Spea}


class SelfComoga(Algorithm):
    """VEGA, NSGA-II and SPEA as islands, the best of which gains places after each period.

    `catalog.SelfComogaSettings` describes the parameters.
    """

    def __init__(
        self,
        population: int,
        crossover: float = 0.9,
        selfcga: bool | Sequence[str] = False,
        period: int = 5,
        penalty: float = 0.2,
        migration: float = 0.2,
        smallest: int | None = None,
        weights: Sequence[float] = (0.5, 0.25, 0.25),
    ) -> None:
        super().__init__()
        switched = [name for name in ISLANDS if selfcga] if isinstance(selfcga, bool) else selfcga
        shares = np.array_split(range(population), len(ISLANDS))
        self.islands: list[Island] = [
            kind(len(share), crossover=crossover, selfcga=name in switched)
            for (name, kind), share in zip(ISLANDS.items(), shares, strict=True)
        ]
        self.period, self.penalty, self.migration = period, penalty, migration
        self.smallest, self.weights = smallest or max(4, ceil(population / 10)), weights
        self._offspring: list[Population] = []
        self._fronts_at_start: list[Floats] = []
        self._criteria: Floats | None = None

    def notes(self) -> dict[str, Any]:
        """Return the islands' next sizes and, at the end of a period, their criteria."""
        notes = {"islands": dict(zip(ISLANDS, self._sizes(), strict=True))}
        if self._criteria is not None:
            notes["criteria"] = dict(zip(ISLANDS, self._criteria.tolist(), strict=True))
        return notes

    def _setup(self, problem: Any, **_: Any) -> None:
        for island in self.islands:
            seed = int(self.random_state.integers(2**32))
            island.setup(problem, termination=("n_gen", self.termination.n_max_gen), seed=seed)

    def _infill(self) -> Population:
        self._offspring = [island.ask() for island in self.islands]
        return Population.merge(*self._offspring)

    def _advance(self, **_: Any) -> None:
        for island, children in zip(self.islands, self._offspring, strict=True):
            island.tell(infills=children)  # the same individuals, which now have their objectives
        self._criteria = None
        if self._fronts_at_start and self.n_iter % self.period == 0:
            self._adapt()
        if not self._fronts_at_start or self._criteria is not None:
            self._fronts_at_start = [_front_of(island).get("F") for island in self.islands]
        self.pop = Population.merge(*(island.pop for island in self.islands))

    _initialize_infill, _initialize_advance = _infill, _advance

    def _set_optimum(self) -> None:
        self.opt = self.pop

    def _adapt(self) -> None:
        """Rate the islands, resize them, and let members of the best front migrate to each."""
        fronts = [_front_of(island) for island in self.islands]
        merged = Population.merge(*fronts)
        best = merged[front_indices(merged.get("F"))]
        pairs = zip(fronts, self._fronts_at_start, strict=True)
        self._criteria = np.array([criteria(f.get("F"), best.get("F"), old) for f, old in pairs])
        scores = self._criteria @ self.weights
        sizes = reallocate(self._sizes(), scores, self.penalty, self.smallest)
        everyone = _in_crowded_order(Population.merge(*(island.pop for island in self.islands)))
        for island, size in zip(self.islands, sizes, strict=True):
            n_migrants = min(_share(self.migration, size), len(best))
            migrants = best[self.random_state.choice(len(best), n_migrants, replace=False)]
            members = Population.merge(migrants, _in_crowded_order(island.pop), everyone)[:size]
            island.pop_size = island.n_offsprings = size
            # Copies, because NSGA-II writes its ranks on the individuals.
            island.settle(Population.new(X=members.get("X"), F=members.get("F")))

    def _sizes(self) -> list[int]:
        return [island.pop_size for island in self.islands]


def criteria(front: Floats, best: Floats, at_start: Floats) -> tuple[float, float, float]:
    """Return an island's contribution to the best front, its evenness, and its progress."""
    contribution = (best[:, None] == front).all(axis=2).any(axis=1).mean()
    evenness = 0.0
    if len(front) >= 3:
        span = np.ptp(best, axis=0)
        points = front / np.where(span > 0, span, 1)
        gaps = KDTree(points).query(points, k=2)[0][:, 1]
        evenness = 1 / (1 + gaps.std() / gaps.mean())
    progress = 1 - np.logical_or.reduce(weakly_dominates(at_start, front)).mean()
    return float(contribution), float(evenness), float(progress)


def reallocate(sizes: list[int], scores: Floats, penalty: float, smallest: int) -> list[int]:
    """Return the sizes after the losers give places to the winner. A tie changes nothing."""
    if np.isclose(scores, scores.max()).sum() > 1:
        return sizes
    kept = [size - min(_share(penalty, size), max(0, size - smallest)) for size in sizes]
    kept[scores.argmax()] += sum(sizes) - sum(kept)
    return kept


def _share(fraction: float, size: int) -> int:
    return ceil(round(fraction * size, 9))  # 0.2 * 15 is a hair above 3


def _front_of(island: Island) -> Population:
    members = island.contestants()[0]  # with SPEA's archive
    return members[front_indices(members.get("F"))]


def _in_crowded_order(members: Population) -> Population:
    return members[crowded_order(members.get("F"))]
