"""The original SPEA (Zitzler and Thiele 1999). pymoo's SPEA2 is a different algorithm."""

from typing import Any

import numpy as np
from pymoo.core.population import Population
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from paretofuse.evolution.island import Island
from paretofuse.evolution.selection import covers
from paretofuse.values import Floats, Ints
from paretofuse.values.fronts import front_indices


class Spea(Island):
    def __init__(self, population: int, archive: int | None = None, **shared: Any) -> None:
        super().__init__(population, **shared)
        self.capacity = archive
        self.elite = Population.empty()  # SPEA's archive; pymoo uses that name for its own

    def settle(self, members: Population) -> None:
        self.pop = members
        everyone = Population.merge(self.elite, members)
        front = everyone[front_indices(everyone.get("F"))]
        capacity = self.capacity or max(4, self.pop_size // 4)
        self.elite = front[representatives(front.get("F"), capacity)]

    def contestants(self) -> tuple[Population, Floats]:
        costs = np.concatenate(strengths_and_fitness(self.elite.get("F"), self.pop.get("F")))
        return Population.merge(self.elite, self.pop), costs[:, None]


def strengths_and_fitness(archive: Floats, population: Floats) -> tuple[Floats, Floats]:
    """An archive member's cost is its strength; another's is 1 plus that of those covering it."""
    covered = covers(archive, population)
    strengths = covered.sum(axis=1) / (len(population) + 1)
    return strengths, 1 + strengths @ covered


def representatives(objectives: Floats, capacity: int) -> Ints:
    """The most central point of each of `capacity` average-linkage clusters."""
    if len(objectives) <= capacity:
        return np.arange(len(objectives))
    span = np.ptp(objectives, axis=0)
    points = (objectives - objectives.min(axis=0)) / np.where(span > 0, span, 1)
    clusters = cut_tree(linkage(pdist(points), "average"), capacity).ravel()
    within = (cdist(points, points) * (clusters[:, None] == clusters)).sum(axis=1)
    members = (np.flatnonzero(clusters == number) for number in range(capacity))
    return np.sort([places[within[places].argmin()] for places in members])
