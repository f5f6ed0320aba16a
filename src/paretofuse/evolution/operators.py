"""Bit strings as a pymoo problem, and the operators that every algorithm shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.core.sampling import Sampling
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation

from paretofuse.values import Bools


class BitStrings(Problem):
    """Two objectives, both minimised. Masks are never empty, nor have over `most` bits set. They
    start at varied densities, unless `first` gives as many as it is asked for."""

    def __init__(
        self,
        n_bits: int,
        are_masks: bool,
        first: Callable[[int], Bools | None] = lambda count: None,
        most: int | None = None,
    ) -> None:
        super().__init__(n_var=n_bits, n_obj=2, xl=0, xu=1, vtype=bool)
        self.are_masks, self.first, self.most = are_masks, first, most or n_bits


class RandomBits(Sampling):
    def _do(self, problem: BitStrings, n: int, *, random_state: Generator, **_: Any) -> Bools:
        if (given := problem.first(n)) is not None:
            return given
        density = random_state.uniform(0.05, 0.95, (n, 1)) if problem.are_masks else 0.5
        return random_state.random((n, problem.n_var)) < density


class KeepWithinBounds(Repair):
    def _do(self, problem: BitStrings, bits: Bools, *, random_state: Generator, **_: Any) -> Bools:
        if problem.are_masks:
            empty = np.flatnonzero(~bits.any(axis=1))
            bits[empty, random_state.integers(problem.n_var, size=len(empty))] = True
        for row in np.flatnonzero(bits.sum(axis=1) > problem.most):
            bits[row, random_state.permutation(np.flatnonzero(bits[row]))[problem.most :]] = False
        return bits


def binary_operators(crossover: float) -> dict[str, Any]:
    """Keyword arguments for any of pymoo's genetic algorithms."""
    return {
        "sampling": RandomBits(),
        "crossover": UniformCrossover(prob=crossover),
        "mutation": BitflipMutation(),
        "repair": KeepWithinBounds(),
        # A repeat costs no fit but counts against the budget, so a small space cannot stall.
        "eliminate_duplicates": False,
    }
