"""The ask-and-tell loop that runs an algorithm, wherever its objectives are computed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.indicators.hv import HV

from paretofuse.evolution.operators import BitStrings
from paretofuse.values import Bools, Floats
from paretofuse.values.fronts import undominated

REFERENCE_POINT = np.array([1.1, 1.1])  # objectives lie between 0 and 1


@dataclass(frozen=True)
class Outcome:
    """All evaluated points that none dominates, with ties, in the order in which they appeared."""

    genomes: Bools
    objectives: Floats
    history: list[dict[str, Any]]


def evolve(
    algorithm: Algorithm,
    problem: BitStrings,
    objectives_of: Callable[[Bools], Floats],
    *,
    generations: int,
    seed: int,
) -> Outcome:
    """Run an evolutionary algorithm.

    Parameters
    ----------
    algorithm : a pymoo algorithm that has not been set up yet.
    problem : the bit strings to search.
    objectives_of : gives the (genomes, 2) objectives of a generation, each from 0 to 1.
    generations : the number of generations, including the first.
    seed : seeds the algorithm.

    Returns
    -------
    The non-dominated points, and the hypervolume after each generation.
    """
    algorithm.setup(problem, termination=("n_gen", generations), seed=seed)
    genomes, objectives = np.empty((0, problem.n_var), bool), np.empty((0, 2))
    history = []
    for _ in range(generations):
        children = algorithm.ask()
        proposed = children.get("X")
        scored = objectives_of(proposed)
        children.set("F", scored)
        algorithm.tell(infills=children)

        genomes, objectives = np.vstack([genomes, proposed]), np.vstack([objectives, scored])
        kept = undominated(objectives)
        genomes, objectives = genomes[kept], objectives[kept]
        notes = algorithm.notes() if hasattr(algorithm, "notes") else {}
        history.append({"hypervolume": float(HV(ref_point=REFERENCE_POINT)(objectives)), **notes})
    if getattr(algorithm, "single_objective", False):
        best = objectives[:, 0] == objectives[:, 0].min()
        genomes, objectives = genomes[best], objectives[best]
    return Outcome(genomes, objectives, history)
