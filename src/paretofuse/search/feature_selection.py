"""Choosing the features on which a wrapper classifier scores best.

The search saves fits by racing. Each mask has a score to beat: the best first-split score among the
masks on the front that are no larger. A mask that falls clearly short of it is pruned. It skips the
other splits and can never enter the front, so every score on a front is a full one.

`FeatureSelection` runs with the search, and `racing_fitness` beside the data. A `Wrapper` takes
masks and a slice of the splits, and returns the (masks, test samples) predicted labels.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.search.problem import FanOut, Fitness, Genome, SearchProblem
from paretofuse.targets.metrics import METRICS
from paretofuse.values import NO_LABEL, Bools, Floats, Ints
from paretofuse.values.fronts import undominated

Entries = NDArray[Any]  # records of a `mask` and its `score_to_beat`
Wrapper = Callable[[Bools, slice], Ints]

STANDARD_ERRORS = 2.0  # by how much a mask must fall short to be pruned
MIN_FEATURES_TO_RACE = 17  # with fewer, a search can find the exact front, so nothing is pruned
PRUNED = -1.0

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
    races : whether to prune hopeless masks. The first generation is always scored in full.
    """

    title, cost_name = "Feature selection", "Features kept"

    def __init__(self, fan_out: FanOut, n_features: int, n_training_rows: int, races: bool) -> None:
        super().__init__(Genome(n_features), max_cost=n_features)
        self._fan_out, self._n_training_rows = fan_out, n_training_rows
        self._races = races and n_features >= MIN_FEATURES_TO_RACE
        self._front = np.empty((0, 3))  # score, size and first-split score

    def evaluate(self, masks: Bools) -> Floats:
        sizes = self.costs(masks)
        no_larger = (self._front[:, 1] <= sizes[:, None]) & self._races
        best, _, to_beat = np.where(no_larger[..., None], self._front, -1).max(axis=1, initial=-1).T
        entries = np.empty(len(masks), [("mask", bool, masks.shape[1:]), ("score_to_beat", float)])
        entries["mask"], entries["score_to_beat"] = masks, to_beat
        scores, first = self._in_batches(entries, sizes).T
        points = np.vstack([self._front, np.column_stack([scores, sizes, first])[scores >= 0]])
        self._front = points[undominated(points[:, :2] * [-1, 1])]
        # Rank a pruned mask by its first-split score, but below the mask that dominates it.
        return np.where(scores == PRUNED, np.minimum(first, best - 1e-9), scores)

    def _in_batches(self, entries: Entries, sizes: Ints) -> Floats:
        """Score masks in batches of similar width, sized by their work and never by the workers."""
        order = np.argsort(sizes, kind="stable")
        work = np.cumsum((sizes[order] + FIXED_WORK) * self._n_training_rows)
        # A power of two, because that shares out evenly over most machines' cores.
        n_batches = 2 << (int(work.max(initial=0)) // (2 * BATCH_WORK)).bit_length()
        batch = (work - 1) * n_batches // work[-1:]
        scores = np.empty((len(entries), 2))
        batches = [entries[order[batch == number]] for number in np.unique(batch)]
        scores[order] = np.vstack([scores[:0], *self._fan_out(batches)])
        return scores


def racing_fitness(predict: Wrapper, truths: Sequence[Ints], metric: str, prunes: bool) -> Fitness:
    """Return a fitness that gives each entry's pooled score and its first-split score.

    The pooled score is `PRUNED` for a pruned mask, and NaN for one that could not be fitted.
    """
    truth, n_first = np.concatenate(truths), len(truths[0])
    measure, margin = METRICS[metric], np.inf
    # A first split that lacks a class is too poor a guide for pruning.
    if prunes and len(truths) > 1 and len(np.unique(truths[0])) == len(np.unique(truth)):
        margin = STANDARD_ERRORS * measure.largest_standard_error(truths[0])

    def on_first(predicted: Ints) -> Floats:
        """Score the first split, which is empty if its groups lack the modality."""
        first = predicted[:, :n_first]
        return measure.score(truths[0], first) if n_first else np.zeros(len(first))

    def fitness(entries: Entries) -> Floats:
        masks, thresholds = entries["mask"], entries["score_to_beat"] - margin
        survives = np.ones(len(masks), bool)
        if (thresholds <= 0).all():
            predicted = predict(masks, slice(None))
        else:
            predicted = np.zeros((len(masks), len(truth)), int)
            predicted[:, :n_first] = predict(masks, slice(1))
            survives = on_first(predicted) >= thresholds
            if survives.any():
                predicted[survives, n_first:] = predict(masks[survives], slice(1, None))
        pooled = np.where(survives, measure.score(truth, predicted), PRUNED)
        pooled[(predicted == NO_LABEL).any(axis=1)] = np.nan
        return np.column_stack([pooled, on_first(predicted)])

    return fitness
