"""NSGA-II (Deb et al. 2002): pymoo's, with binary operators."""

from pymoo.algorithms.moo.nsga2 import NSGA2

from paretofuse.evolution.operators import binary_operators


def nsga2(population: int, crossover: float = 0.9) -> NSGA2:
    return NSGA2(pop_size=population, **binary_operators(crossover))
