"""Rules that need no training. Each ignores a classifier that has not answered."""

import numpy as np
from scipy.special import softmax

from paretofuse.fusion.base import Rule
from paretofuse.values import Floats, Profiles

FLOOR = 1e-12
TIE_BREAK = 1e-9  # far below one vote, far above rounding


class Average(Rule):
    def combine(self, profiles: Profiles) -> Floats:
        return np.nanmean(profiles.proba, axis=0)


class Product(Rule):
    def combine(self, profiles: Profiles) -> Floats:
        # Without the floor, one member's zero would veto a class that all the others favour.
        return softmax(np.nansum(np.log(profiles.proba.clip(min=FLOOR)), axis=0), axis=1)


class Vote(Rule):
    def combine(self, profiles: Profiles) -> Floats:
        return vote_shares(profiles)


def vote_shares(profiles: Profiles) -> Floats:
    """Each class's share of the votes, with ties tipped towards the higher mean probability."""
    counts = (profiles.votes[..., None] == np.arange(profiles.proba.shape[2])).sum(axis=0)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return shares + TIE_BREAK * np.nanmean(profiles.proba, axis=0)
