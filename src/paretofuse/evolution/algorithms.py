"""The algorithms that evolve one population, and the two baselines that they have to beat."""

from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.population import Population
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist

from paretofuse.evolution.operators import (
    Selection,
    binary_operators,
    choose_parents,
    covers,
    crowded_order,
    front_numbers,
    roulette,
    tournament,
)
from paretofuse.evolution.selfcga import OperatorMix
from paretofuse.values import Floats, Ints
from paretofuse.values.fronts import front_indices


class Island(GeneticAlgorithm):
    """A subclass says who may become a parent, at what cost. Children replace their parents."""

    single_objective = False

    def __init__(self, population: int, crossover: float = 0.9, selfcga: bool = False) -> None:
        super().__init__(pop_size=population, **binary_operators(crossover))
        self.select: Selection = tournament(2)
        self.mix = OperatorMix() if selfcga else None

    def contestants(self) -> tuple[Population, Floats]:
        """Who may become a parent, and their (contestants, criteria) costs."""
        raise NotImplementedError

    def settle(self, members: Population) -> None:
        """Make these the population."""
        self.pop = members

    def survive(self, children: Population) -> None:
        self.settle(children)

    def breed(self) -> Population:
        pool, costs = self.contestants()
        n_pairs = -(-self.pop_size // 2)
        pairs = choose_parents(costs, 2 * n_pairs, self.select, self.random_state).reshape(-1, 2)
        return self.mating.do(
            self.problem, pool, self.pop_size, parents=pool[pairs], random_state=self.random_state
        )

    def notes(self) -> dict[str, Any]:
        """What to record about the last generation."""
        return {name: p.tolist() for name, p in self.mix.chances.items()} if self.mix else {}

    def _initialize_advance(self, infills: Population, **_: Any) -> None:
        self.settle(infills)

    def _infill(self) -> Population:
        if not self.mix:
            return self.breed()
        pool, costs = self.contestants()
        genomes = self.mix.breed(pool.get("X"), costs, self.pop_size, self.random_state)
        return self.repair(self.problem, Population.new(X=genomes), random_state=self.random_state)

    def _advance(self, infills: Population, **_: Any) -> None:
        if self.mix:
            objectives = np.vstack([infills.get("F"), self.pop.get("F")])
            fronts = front_numbers(objectives[:, [0, 0]] if self.single_objective else objectives)
            self.mix.learn(fronts[: len(infills)], self.termination.n_max_gen)
        self.survive(infills)

    def _set_optimum(self, **_: Any) -> None:
        """The loop keeps the front of all that was evaluated, so pymoo need not sort again."""
        self.opt = self.pop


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
        """For SelfCGA, whose selections need one number: the place in crowded order."""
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


class SingleObjective(Island):
    """A plain genetic algorithm on the error alone. It returns one point, not a front."""

    single_objective = True

    def contestants(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")[:, :1]


class RandomSearch(Island):
    """Every generation is drawn as the first is."""

    def __init__(self, population: int) -> None:
        super().__init__(population)

    def breed(self) -> Population:
        return self._initialize_infill()
