"""The base class of our genetic algorithms, which plug-ins can use too."""

from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.population import Population

from paretofuse.evolution.operators import (
    Selection,
    binary_operators,
    choose_parents,
    front_numbers,
    tournament,
)
from paretofuse.evolution.selfcga import OperatorMix
from paretofuse.values import Floats


class Island(GeneticAlgorithm):
    """A genetic algorithm that can run alone or as one of SelfCOMOGA's islands.

    A subclass defines `contestants`. Unless it also overrides `survive`, the children replace their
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

    def contestants(self) -> tuple[Population, Floats]:
        """Return the candidates for parenthood, and their (candidates, criteria) costs."""
        raise NotImplementedError

    def settle(self, members: Population) -> None:
        """Make these individuals the population."""
        self.pop = members

    def survive(self, children: Population) -> None:
        """Form the next population, now that the children have been scored."""
        self.settle(children)

    def breed(self) -> Population:
        """Return the next generation's children, bred with the fixed operators."""
        pool, costs = self.contestants()
        n_pairs = -(-self.pop_size // 2)
        pairs = choose_parents(costs, 2 * n_pairs, self.select, self.random_state).reshape(-1, 2)
        return self.mating.do(
            self.problem, pool, self.pop_size, parents=pool[pairs], random_state=self.random_state
        )

    def notes(self) -> dict[str, Any]:
        """Return what the search's history should record about the last generation."""
        return {name: p.tolist() for name, p in self.mix.probabilities.items()} if self.mix else {}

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
        """Skip pymoo's sorting, since `evolve` keeps the front of all that was evaluated."""
        self.opt = self.pop
