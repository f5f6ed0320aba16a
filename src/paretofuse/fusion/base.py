"""What every fusion rule has in common."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from paretofuse.values import Floats, Ints, Profiles


class Rule(BaseEstimator):
    """A subclass writes `combine`, and `fit` if it is trained. It saves state as learners do."""

    def fit(self, profiles: Profiles, y: Ints, groups: Ints | None = None) -> Self:
        """Learn from profiles of samples whose groups the members were not trained on."""
        return self

    def combine(self, profiles: Profiles) -> Floats:
        """(samples, classes) scores. At least one classifier has answered for each sample."""
        raise NotImplementedError

    def fuse(self, profiles: Profiles) -> Profiles:
        """One profile that sums to 1, or no decision where no classifier has answered."""
        answered = profiles.answered
        fused = np.full(profiles.proba.shape[1:], np.nan)
        if answered.any():
            fused[answered] = normalise(self.combine(profiles.take(answered)))
        return Profiles.of(fused[None])


def normalise(scores: Floats) -> Floats:
    """Negative scores count as zero, and a row of zeros becomes uniform."""
    scores = scores.clip(min=0)
    scores[scores.sum(axis=1) == 0] = 1
    return scores / scores.sum(axis=1, keepdims=True)
