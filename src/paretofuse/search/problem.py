"""What a search problem has to define, and the solver that finds the front of any of them.

A problem need not know where its candidates are scored. A `Fitness` scores one batch of candidates,
beside the data. A `FanOut` applies it to all batches of a generation: on threads in
`ParetoSelector`, and in a run on the executor's workers, with a checkpoint.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paretofuse.evolution.catalog import ALGORITHMS, Evolution
from paretofuse.values import Bools, Floats, Front, Ints
from paretofuse.values.fronts import front_indices

Solutions = NDArray[Any]  # a row for each solution
Fitness = Callable[[NDArray[Any]], Floats]
FanOut = Callable[[list[NDArray[Any]]], list[Floats]]


class Genome(NamedTuple):
    """The bit strings that stand for a problem's solutions."""

    n_bits: int
    is_mask: bool = True  # a mask always has a bit set
    max_set_bits: int | None = None


class SearchProblem(ABC):
    """A choice between solutions that each have a score and a cost.

    A subclass names the search and its objectives, and defines `evaluate`. The other methods suit
    a mask whose cost is the number of things that it keeps.

    Parameters
    ----------
    genome : the bit strings to search.
    max_cost : the highest cost that a solution can have.

    Attributes
    ----------
    title, cost_name, score_name : what the report calls the search and its objectives.
    """

    title: str
    cost_name: str
    score_name = "Inner score"

    def __init__(self, genome: Genome, max_cost: float) -> None:
        self.genome, self.max_cost = genome, max_cost

    @abstractmethod
    def evaluate(self, solutions: Solutions, /) -> Floats:
        """Return each solution's score from 0 to 1, or NaN if it cannot be scored.

        The solver calls this once a generation with the genomes that are new, which may be none.
        """

    def starting_points(self, count: int) -> Bools | None:
        """Return `count` genomes for the first generation, or None to draw them at random."""
        return None

    def decode(self, genomes: Bools) -> Solutions:
        """Return the solution that each row of bits stands for."""
        return genomes

    def costs(self, solutions: Solutions) -> Ints:
        """Return each solution's cost, in the unit that `cost_name` names."""
        return solutions.sum(axis=1)

    def objectives(self, solutions: Solutions, scores: Floats) -> Floats:
        """Return the (solutions, 2) errors and costs that evolution minimises, from 0 to 1."""
        return np.column_stack([1 - scores, self.costs(solutions) / self.max_cost])

    def front(self, solutions: Solutions, scores: Floats) -> Front:
        """Return the front of these finalists. Of equal ones, the first is taken."""
        kept = front_indices(self.objectives(solutions, scores))
        return self._as_front(solutions[kept], scores[kept])

    def _as_front(self, solutions: Solutions, scores: Floats) -> Front:
        costs = self.costs(solutions)
        return Front(self.title, self.cost_name, self.score_name, solutions, costs, scores)


def solve(problem: SearchProblem, evolution: Evolution | None) -> Front:
    """Find the best solution of a problem at each cost.

    Parameters
    ----------
    problem : what to search.
    evolution : the algorithm, its budget and its seed. With None, every genome is tried, which
        suits a problem of few bits.

    Returns
    -------
    The front. The same problem and seed give the same front, wherever the scores are computed.
    """
    if evolution:
        genomes, scores, history = _evolve(problem, evolution)
    else:
        genomes, history = _every_genome(problem.genome), []
        scores = problem.evaluate(problem.decode(genomes))
    scored = ~np.isnan(scores)
    if not scored.any():
        raise ValueError("The learner could not be fitted on any subset. The log gives its error.")
    return replace(problem.front(problem.decode(genomes[scored]), scores[scored]), history=history)


def _every_genome(genome: Genome) -> Bools:
    numbers = np.arange(int(genome.is_mask), 2**genome.n_bits)
    bits = (numbers[:, None] >> np.arange(genome.n_bits) & 1).astype(bool)
    return bits[bits.sum(axis=1) <= (genome.max_set_bits or genome.n_bits)]


def _evolve(
    problem: SearchProblem, evolution: Evolution
) -> tuple[Bools, Floats, list[dict[str, Any]]]:
    """Return the undominated genomes, their scores and the history. None is evaluated twice."""
    # Planning imports this module, and pymoo is slow to import.
    from paretofuse.evolution.loop import evolve
    from paretofuse.evolution.operators import BitStrings

    known: dict[bytes, float] = {}

    def keys_of(genomes: Bools) -> list[bytes]:
        return [row.tobytes() for row in np.packbits(genomes, axis=1)]

    def objectives_of(genomes: Bools) -> Floats:
        keys, solutions = keys_of(genomes), problem.decode(genomes)
        new = {key: row for row, key in enumerate(keys) if key not in known}
        known.update(zip(new, problem.evaluate(solutions[list(new.values())]), strict=True))
        scores = np.array([known[key] for key in keys])
        # A solution that cannot be scored is the worst in both objectives.
        return np.where(np.isnan(scores)[:, None], 1.0, problem.objectives(solutions, scores))

    n_bits, is_mask, max_set_bits = problem.genome
    outcome = evolve(
        ALGORITHMS.build(evolution["algorithm"], evolution["arguments"]),
        BitStrings(n_bits, is_mask, problem.starting_points, max_set_bits),
        objectives_of,
        generations=evolution["generations"],
        seed=evolution["seed"],
    )
    scores = np.array([known[key] for key in keys_of(outcome.genomes)])
    return outcome.genomes, scores, outcome.history


def in_one_call(fitness: Fitness, batches: list[NDArray[Any]]) -> list[Floats]:
    """Score all batches together. This suits a GPU, which a whole generation hardly fills."""
    ends = np.cumsum([len(batch) for batch in batches], dtype=int)
    return np.split(fitness(np.concatenate(batches)), ends[:-1]) if batches else []


def in_parts(fan_out: FanOut, n_workers: int, batches: list[NDArray[Any]]) -> list[Floats]:
    """Score batches in parts, to keep all workers busy. A score must not depend on its batch."""
    n_parts = max(1, n_workers // max(1, len(batches)))
    parts = [np.array_split(batch, min(n_parts, len(batch))) for batch in batches]
    scores = iter(fan_out([part for group in parts for part in group]))
    return [np.concatenate([next(scores) for _ in group]) for group in parts]
