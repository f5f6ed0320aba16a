"""NSGA-II (Deb et al. 2002): pymoo's, with binary operators."""

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.population import Population

from paretofuse.evolution.island import Island
from paretofuse.evolution.selection import crowded_order
from paretofuse.values import Floats


class Nsga2(Island, NSGA2):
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
