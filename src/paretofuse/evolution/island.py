"""A pymoo genetic algorithm that can run alone or as one of SelfCOMOGA's islands."""

from typing import Any

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.core.population import Population

from paretofuse.evolution.operators import binary_operators
from paretofuse.evolution.selection import Selection, choose_parents, front_numbers, tournament
from paretofuse.evolution.selfcga import OperatorMix
from paretofuse.values import Floats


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
