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
    crowded_order,
    front_numbers,
    roulette,
    tournament,
    weakly_dominates,
)
from paretofuse.evolution.selfcga import OperatorMix
from paretofuse.values import Floats, Ints
from paretofuse.values.fronts import front_indices


class Island(GeneticAlgorithm):
    """A genetic algorithm that can run alone or as one of SelfCOMOGA's islands.

    A subclass defines `mating_pool`. Unless it also overrides `survive`, the children replace their
    parents.

    Parameters
    ----------
    population : the number of candidates in a generation.
    crossover : the probability that two parents are crossed.
    selfcga : whether SelfCGA chooses the operators.
    """

    single_objective = False

    def __init__(self, population: int, crossover: float = 0.9, selfcga: bool = False) -> None:
        super().__init__(pop_size=population, **binary_operators(crossover))
        self.select: Selection = tournament(2)
        self.mix = OperatorMix() if selfcga else None

    def mating_pool(self) -> tuple[Population, Floats]:
        """Return the candidates for parenthood, and their (candidates, criteria) costs."""
        raise NotImplementedError

    def set_population(self, members: Population) -> None:
        """Make these individuals the population."""
        self.pop = members

    def survive(self, children: Population) -> None:
        """Form the next population, now that the children have been scored."""
        self.set_population(children)

    def breed(self) -> Population:
        """Return the next generation's children, bred with the fixed operators."""
        pool, costs = self.mating_pool()
        n_pairs = -(-self.pop_size // 2)
        pairs = choose_parents(costs, 2 * n_pairs, self.select, self.random_state).reshape(-1, 2)
        return self.mating.do(
            self.problem, pool, self.pop_size, parents=pool[pairs], random_state=self.random_state
        )

    def notes(self) -> dict[str, Any]:
        """Return what the search's history should record about the last generation."""
        return {name: p.tolist() for name, p in self.mix.probabilities.items()} if self.mix else {}

    def _initialize_advance(self, infills: Population, **_: Any) -> None:
        self.set_population(infills)

    def _infill(self) -> Population:
        if not self.mix:
            return self.breed()
        pool, costs = self.mating_pool()
        genomes = self.mix.breed(pool.get("X"), costs, self.pop_size, self.random_state)
        return self.repair(self.problem, Population.new(X=genomes), random_state=self.random_state)

    def _advance(self, infills: Population, **_: Any) -> None:
        if self.mix:
            objectives = np.vstack([infills.get("F"), self.pop.get("F")])
            fronts = front_numbers(objectives[:, [0, 0]] if self.single_objective else objectives)
            self.mix.learn(fronts[: len(infills)], self.termination.n_max_gen)
        self.survive(infills)

    def _set_optimum(self, **_: Any) -> None:
        """Skip pymoo's sorting, since `evolve` keeps the front of all that was evaluated."""
        self.opt = self.pop


class Nsga2(Island, NSGA2):
    """NSGA-II (Deb et al. 2002): pymoo's, with binary operators."""

    def breed(self) -> Population:
        return NSGA2._infill(self)

    def survive(self, children: Population) -> None:
        self.set_population(Population.merge(self.pop, children))

    def set_population(self, members: Population) -> None:
        self.pop = self.survival.do(
            self.problem, members, n_survive=self.pop_size, random_state=self.random_state
        )

    def mating_pool(self) -> tuple[Population, Floats]:
        """Give each individual its place in crowded order as a cost, for SelfCGA to select by."""
        return self.pop, np.argsort(crowded_order(self.pop.get("F")))[:, None].astype(float)


class Vega(Island):
    """VEGA (Schaffer 1985): each objective alone chooses its share of the parents."""

    def __init__(self, population: int, selection: str = "tournament", **shared: Any) -> None:
        super().__init__(population, **shared)
        if selection == "roulette":
            self.select = roulette

    def mating_pool(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")


class Spea(Island):
    """The original SPEA (Zitzler and Thiele 1999). pymoo's SPEA2 is a different algorithm."""

    def __init__(self, population: int, archive: int | None = None, **shared: Any) -> None:
        super().__init__(population, **shared)
        self.capacity = archive
        self.elite = Population.empty()  # SPEA's archive; pymoo uses that name for its own

    def set_population(self, members: Population) -> None:
        self.pop = members
        merged = Population.merge(self.elite, members)
        front = merged[front_indices(merged.get("F"))]
        capacity = self.capacity or max(4, self.pop_size // 4)
        self.elite = front[representatives(front.get("F"), capacity)]

    def mating_pool(self) -> tuple[Population, Floats]:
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

    def mating_pool(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")[:, :1]


class RandomSearch(Island):
    """A baseline that draws every generation at random, as it does the first."""

    def __init__(self, population: int) -> None:
        super().__init__(population)

    def breed(self) -> Population:
        return self._initialize_infill()
