"""The two searches. Each hands out new candidates, and is told their scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymoo.core.algorithm import Algorithm

from paretofuse.evolution.encoding import bits_for, decode_integers
from paretofuse.evolution.loop import distinct_front, evolve
from paretofuse.evolution.operators import BitStrings
from paretofuse.values import Bools, Floats, Front

# Called once a generation: a loop in tests, threads in ParetoSelector, Dask in a flow.
FanOut = Callable[[list[NDArray[Any]]], list[Floats]]

WIDTHS_PER_BATCH = 8


def select_features(
    algorithm: Algorithm,
    score_new: Callable[[Bools], Floats],
    *,
    n_features: int,
    generations: int,
    seed: int,
) -> Front:
    """Minimise the error and the share of features kept. No mask is scored twice."""
    known: dict[bytes, float] = {}

    def scores_of(masks: Bools) -> Floats:
        return np.array([known[np.packbits(mask).tobytes()] for mask in masks])

    def objectives_of(masks: Bools) -> Floats:
        by_name = {np.packbits(mask).tobytes(): mask for mask in masks}
        new = [name for name in by_name if name not in known]
        fresh = np.array([by_name[name] for name in new], bool).reshape(len(new), n_features)
        known.update(zip(new, score_new(fresh), strict=True))
        objectives = np.column_stack([1 - scores_of(masks), masks.mean(axis=1)])
        objectives[np.isnan(objectives[:, 0])] = 1  # a mask that cannot be fitted is the worst
        return objectives

    problem = BitStrings(n_features, are_masks=True)
    outcome = evolve(algorithm, problem, objectives_of, generations=generations, seed=seed)
    masks = outcome.genomes[distinct_front(outcome.objectives)]
    if np.isnan(scores_of(masks)).any():
        raise ValueError("The learner could not be fitted on any subset. The log gives its error.")
    return Front(masks, masks.sum(axis=1), scores_of(masks), outcome.history)


def in_one_call(fitness: Callable[[Any], Floats], batches: list[NDArray[Any]]) -> list[Floats]:
    """A fan-out for a GPU, which a whole generation hardly fills."""
    ends = np.cumsum([len(batch) for batch in batches], dtype=int)
    return np.split(fitness(np.concatenate(batches)), ends[:-1]) if batches else []


def in_parts(fan_out: FanOut, n_workers: int, batches: list[NDArray[Any]]) -> list[Floats]:
    """Cut the batches up if workers would else be idle. No score depends on its company."""
    each = max(1, n_workers // max(1, len(batches)))
    parts = [np.array_split(batch, min(each, len(batch))) for batch in batches]
    scores = iter(fan_out([part for own in parts for part in own]))
    return [np.concatenate([next(scores) for _ in own]) for own in parts]


def design_networks(
    algorithm: Algorithm,
    fan_out: FanOut,
    *,
    hidden: Sequence[int],
    epochs: Sequence[int],
    generations: int,
    seed: int,
) -> Front:
    """Minimise the error and the hidden units, over hidden units and epochs within bounds."""
    bounds = [hidden, epochs]
    curves: dict[int, Floats] = {}

    def scores_of(designs: NDArray[Any]) -> Floats:
        return np.array([curves[width][length - 1] for width, length in designs])

    def objectives_of(genomes: Bools) -> Floats:
        designs = decode_integers(genomes, bounds)
        new = np.setdiff1d(designs[:, 0], list(curves))
        batches = [new[at : at + WIDTHS_PER_BATCH] for at in range(0, len(new), WIDTHS_PER_BATCH)]
        for widths, scores in zip(batches, fan_out(batches), strict=True):
            curves.update(zip(widths.tolist(), scores, strict=True))
        return np.column_stack([1 - scores_of(designs), designs[:, 0] / hidden[1]])

    n_bits = max(1, sum(bits_for(*bound) for bound in bounds))
    problem = BitStrings(n_bits, are_masks=False)
    outcome = evolve(algorithm, problem, objectives_of, generations=generations, seed=seed)
    designs = decode_integers(outcome.genomes, bounds)
    shortest_first = np.argsort(designs[:, 1], kind="stable")  # a tie goes to fewer epochs
    designs = designs[shortest_first][distinct_front(outcome.objectives[shortest_first])]
    return Front(designs, designs[:, 0], scores_of(designs), outcome.history)
