"""Choosing the features on which a wrapper classifier scores best.

The search saves fits by racing. A mask's rival is the best first-split score on the front so far
among masks that are no larger. One that falls clearly short of it skips the other splits and can
never enter the front, so every score on a front is a full one. `FeatureSelection` runs where the
search does, and `raced` beside the data.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.search.problem import FanOut, Fitness, Genome, SearchProblem
from paretofuse.targets.metrics import METRICS
from paretofuse.values import NO_LABEL, Bools, Floats, Ints
from paretofuse.values.fronts import undominated

Entries = NDArray[Any]  # records of a `mask` and its `rival`
# Given masks and some of the splits, the (masks, their test samples in turn) predicted labels.
Wrapper = Callable[[Bools, slice], Ints]

STANDARD_ERRORS = 2.0  # by which a mask must fall short
FEWEST_FEATURES = 17  # with fewer, a search sees enough of all masks to be exact, and should be
GIVEN_UP = -1.0

# Training values in a batch, about a tenth of a second: enough to hide the cost of sending it.
BATCH_WORK = 4_000_000
FIXED_WORK = 25  # what a fit costs beyond its first layer, counted in features


class FeatureSelection(SearchProblem):
    """A wrapper's held-out score against the number of features kept.

    Parameters
    ----------
    fan_out : sends batches of masks to a `wrappers.subset_fitness`.
    n_features : the length of a mask.
    n_training_rows : the training rows of all splits together, by which the batches are sized.
    races : whether to give up on hopeless masks. The first generation is always scored in full.
    """

    title, cost_name = "Feature selection", "Features kept"

    def __init__(self, fan_out: FanOut, n_features: int, n_training_rows: int, races: bool) -> None:
        super().__init__(Genome(n_features), max_cost=n_features)
        self._fan_out, self._n_training_rows = fan_out, n_training_rows
        self._races = races and n_features >= FEWEST_FEATURES
        self._front = np.empty((0, 3))  # score, size and first-split score

    def evaluate(self, masks: Bools) -> Floats:
        sizes = self.costs(masks)
        no_larger = (self._front[:, 1] <= sizes[:, None]) & self._races
        best, _, rivals = np.where(no_larger[..., None], self._front, -1).max(axis=1, initial=-1).T
        entries = np.empty(len(masks), [("mask", bool, masks.shape[1:]), ("rival", float)])
        entries["mask"], entries["rival"] = masks, rivals
        scores, first = self._in_batches(entries, sizes).T
        seen = np.vstack([self._front, np.column_stack([scores, sizes, first])[scores >= 0]])
        self._front = seen[undominated(seen[:, :2] * [-1, 1])]
        # It still needs a rank: its own first score, but below a mask that dominates it.
        return np.where(scores == GIVEN_UP, np.minimum(first, best - 1e-9), scores)

    def _in_batches(self, entries: Entries, sizes: Ints) -> Floats:
        """Masks of like width go together, by their work and never by the number of workers."""
        order = np.argsort(sizes, kind="stable")
        work = np.cumsum((sizes[order] + FIXED_WORK) * self._n_training_rows)
        # A power of two, because that shares out evenly over most machines' cores.
        n_batches = 2 << (int(work.max(initial=0)) // (2 * BATCH_WORK)).bit_length()
        batch = (work - 1) * n_batches // work[-1:]
        found = np.empty((len(entries), 2))
        batches = [entries[order[batch == number]] for number in np.unique(batch)]
        found[order] = np.vstack([found[:0], *self._fan_out(batches)])
        return found


def raced(predict: Wrapper, truths: Sequence[Ints], metric: str, gives_up: bool) -> Fitness:
    """For each entry, its pooled and its first-split score; NaN if it could not be fitted."""
    truth, n_first = np.concatenate(truths), len(truths[0])
    measure, margin = METRICS[metric], np.inf
    # A split that lacks a class says too little of the whole to give up on anything.
    if gives_up and len(truths) > 1 and len(np.unique(truths[0])) == len(np.unique(truth)):
        margin = STANDARD_ERRORS * measure.largest_standard_error(truths[0])

    def on_first(predicted: Ints) -> Floats:
        """A split may test nothing, if its groups lack a modality."""
        first = predicted[:, :n_first]
        return measure.score(truths[0], first) if n_first else np.zeros(len(first))

    def fitness(entries: Entries) -> Floats:
        masks, bars = entries["mask"], entries["rival"] - margin
        running = np.ones(len(masks), bool)
        if (bars <= 0).all():
            predicted = predict(masks, slice(None))
        else:
            predicted = np.zeros((len(masks), len(truth)), int)
            predicted[:, :n_first] = predict(masks, slice(1))
            running = on_first(predicted) >= bars
            if running.any():
                predicted[running, n_first:] = predict(masks[running], slice(1, None))
        pooled = np.where(running, measure.score(truth, predicted), GIVEN_UP)
        pooled[(predicted == NO_LABEL).any(axis=1)] = np.nan
        return np.column_stack([pooled, on_first(predicted)])

    return fitness
