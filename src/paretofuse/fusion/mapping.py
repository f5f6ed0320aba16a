"""Trained rules that read a sample's profile as one vector."""

import numpy as np

from paretofuse.fusion.base import StackingData, TrainedRule
from paretofuse.values import Bools, Floats, Profiles

FEWEST_EXAMPLES = 20


class Mapping(TrainedRule):
    """A subclass writes `learn_mapping` and `map`, on (samples, classifiers × classes_)."""

    def learn_mapping(self, x: Floats, data: StackingData) -> None:
        raise NotImplementedError

    def map(self, x: Floats) -> Floats:
        raise NotImplementedError

    def learn(self, data: StackingData) -> None:
        self.prior_ = np.bincount(data.y, minlength=len(self.classes_)) / len(data.y)
        patterns, seen = np.unique(data.profiles.present.T, axis=0, return_counts=True)
        self.familiar_ = patterns[(seen >= FEWEST_EXAMPLES) | (seen == seen.max())]
        self.learn_mapping(self._flatten(data.profiles), data)

    def respond(self, profiles: Profiles) -> Floats:
        return self.map(self._flatten(profiles))

    def falls_back(self, profiles: Profiles) -> Bools:
        """With members missing in a way that training never showed, a mapping only guesses."""
        return ~(profiles.present.T[:, None] == self.familiar_).all(axis=2).any(axis=1)

    def _flatten(self, profiles: Profiles) -> Floats:
        """The class prior stands in for a missing answer."""
        proba = profiles.proba[..., self.seen(profiles)]
        return np.hstack(list(np.where(profiles.present[..., None], proba, self.prior_)))
