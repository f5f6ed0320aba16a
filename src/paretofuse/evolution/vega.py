"""VEGA (Schaffer 1985): each objective alone chooses its share of the parents."""

from typing import Any

from pymoo.core.population import Population

from paretofuse.evolution.island import Island
from paretofuse.evolution.selection import roulette
from paretofuse.values import Floats


class Vega(Island):
    def __init__(self, population: int, selection: str = "tournament", **shared: Any) -> None:
        super().__init__(population, **shared)
        if selection == "roulette":
            self.select = roulette

    def contestants(self) -> tuple[Population, Floats]:
        return self.pop, self.pop.get("F")
