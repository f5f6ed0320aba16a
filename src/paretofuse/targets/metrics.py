"""The metrics that choices optimise and reports show. Settings and stages refer to them by name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from paretofuse.values import Floats, Ints


@dataclass(frozen=True)
class Metric(ABC):
    """A score of predictions, where higher is better."""

    name: str  # in the experiment file and in summary.json
    label: str  # in tables and on axes
    full_name: str  # in sentences

    @abstractmethod
    def score(self, truth: Ints, predicted: Ints) -> Floats:
        """Score (..., samples) predictions against the (samples,) truth, and return (...)."""

    @abstractmethod
    def largest_standard_error(self, truth: Ints) -> float:
        """Return the most that the score's standard error can be on these samples."""


@dataclass(frozen=True)
class HitRate(Metric):
    """The share of samples that get their true class. A sample with no decision is an error."""

    is_balanced: bool  # whether each class counts the same, however many samples it has

    def score(self, truth: Ints, predicted: Ints) -> Floats:
        members = (truth[:, None] == np.unique(truth)).astype(float)
        return self.from_counts((predicted == truth) @ members, members.sum(axis=0))

    def from_counts(self, hits: Floats | Ints, totals: Floats | Ints) -> Floats:
        """Return the score, given each class's right answers and samples along the last axis."""
        if not self.is_balanced:
            return hits.sum(axis=-1) / totals.sum(axis=-1)
        recall = (hits / np.maximum(totals, 1)).sum(axis=-1) / (totals > 0).sum(axis=-1)
        return recall.round(14)  # so that equal scores tie, whichever classes their hits fall in

    def largest_standard_error(self, truth: Ints) -> float:
        sizes = np.unique(truth, return_counts=True)[1]
        n_effective = len(sizes) ** 2 / (1 / sizes).sum() if self.is_balanced else len(truth)
        return 0.5 / n_effective**0.5  # a share's error is largest at a half

    def chance(self, sizes: Ints) -> float:
        """Return the best score that guessing can expect, given each class's number of samples."""
        return 1 / (sizes > 0).sum() if self.is_balanced else sizes.max() / sizes.sum()


UAR = HitRate("uar", "UAR", "unweighted average recall", is_balanced=True)
ACCURACY = HitRate("accuracy", "accuracy", "accuracy", is_balanced=False)
HIT_RATES = {metric.name: metric for metric in (UAR, ACCURACY)}
METRICS: dict[str, Metric] = {**HIT_RATES}
