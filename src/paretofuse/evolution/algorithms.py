"""The algorithms that evolve one population, and the two baselines that they have to beat."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.population import Population
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from paretofuse.evolution.island import Island
from paretofuse.evolution.operators import (
    crowded_order,
    roulette,
    weakly_dominates,
)
from paretofuse.values import Floats, Ints
from paretofuse.values.fronts import front_indices


class Nsga2(Island, NSGA2):
    """NSGA-II (Deb et al. 2002): pymoo's, with binary operators."""

    def breed(self) -> Population:
        return NSGA2._infill(self)

    def survive(self, children: Population) -> None:
        self.settle(Population.merge(self.pop, children))

    def settle(self, members: Population) -> None:
        self.pop = self.survival.do(
            self.problem, members, n_survive=self.pop_size, random_state=self.random_state
        )

    def contestants(self) -> tuple[Population, Floats]:
        """Give each individual its place in crowded order as a cost, for SelfCGA to select by."""
        return self.pop, np.argsort(crowded_order(self.pop.get("F")))[:, None].astype(float)


class Vega(Island):
    """VEGA (Schaffer 1985): each objective alone chooses its share of the parents."""

    def __init__(self, population: int, selection: str = "tournament", **shared: Any) -> None:
        super().__init__(population, **shared)
        if selection == "roulette":
            self.select = roulette

    def contestants(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")


class Spea(Island):
    """The original SPEA (Zitzler and Thiele 1999). pymoo's SPEA2 is a different algorithm."""

    def __init__(self, population: int, archive: int | None = None, **shared: Any) -> None:
        super().__init__(population, **shared)
        self.capacity = archive
        self.elite = Population.empty()  # SPEA's archive; pymoo uses that name for its own

    def settle(self, members: Population) -> None:
        self.pop = members
        merged = Population.merge(self.elite, members)
        front = merged[front_indices(merged.get("F"))]
        capacity = self.capacity or max(4, self.pop_size // 4)
        self.elite = front[representatives(front.get("F"), capacity)]

    def contestants(self) -> tuple[Population, Floats]:
        costs = np.concatenate(strengths_and_fitness(self.elite.get("F"), self.pop.get("F")))
        return Population.merge(self.elite, self.pop), costs[:, None]


def strengths_and_fitness(archive: Floats, population: Floats) -> tuple[Floats, Floats]:
    """Return SPEA's costs for the archive and for the population.

    An archive member's cost is its strength, the share of the population that it weakly dominates.
    Any other's is 1 plus the strengths of the archive members that weakly dominate it.
    """
    covered = weakly_dominates(archive, population)
    strengths = covered.sum(axis=1) / (len(population) + 1)
    return strengths, 1 + strengths @ covered


def representatives(objectives: Floats, capacity: int) -> Ints:
    """Return the position of the most central point in each of `capacity` clusters."""
    if len(objectives) <= capacity:
        return np.arange(len(objectives))
    span = np.ptp(objectives, axis=0)
    points = (objectives - objectives.min(axis=0)) / np.where(span > 0, span, 1)
    clusters = cut_tree(linkage(pdist(points), "average"), capacity).ravel()
    within = (cdist(points, points) * (clusters[:, None] == clusters)).sum(axis=1)
    members = (np.flatnonzero(clusters == number) for number in range(capacity))
    return np.sort([places[within[places].argmin()] for places in members])


class SingleObjective(Island):
    """A plain genetic algorithm on the error alone. It returns one point, not a front."""

    single_objective = True

    def contestants(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")[:, :1]


class RandomSearch(Island):
    """A baseline that draws every generation at random, as it does the first."""

    def __init__(self, population: int) -> None:
        super().__init__(population)

    def breed(self) -> Population:
        return self._initialize_infill()
