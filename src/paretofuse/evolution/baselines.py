"""What the multi-objective algorithms have to beat."""

from pymoo.core.population import Population

from paretofuse.evolution.island import Island
from paretofuse.values import Floats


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
