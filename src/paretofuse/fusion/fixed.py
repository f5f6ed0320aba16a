"""Rules that need no training. Each ignores a classifier that has not answered."""

import numpy as np
from scipy.special import log_expit, logit, softmax

from paretofuse.fusion.base import Rule
from paretofuse.values import Floats, Ints, Profiles
from paretofuse.values.profiles import FLOOR

TIE_BREAK = 1e-9  # far below one vote, far above rounding


class Average(Rule):
    """The mean of the classifiers' probabilities, also called the sum rule."""

    def combine(self, profiles: Profiles) -> Floats:
        return np.nanmean(profiles.proba, axis=0)


class Median(Rule):
    """The median of the classifiers' probabilities."""

    def combine(self, profiles: Profiles) -> Floats:
        return np.nanmedian(profiles.proba, axis=0)


class Minimum(Rule):
    """The lowest probability that any classifier gives each class."""

    def combine(self, profiles: Profiles) -> Floats:
        return np.nanmin(profiles.proba, axis=0)


class Maximum(Rule):
    """The highest probability that any classifier gives each class."""

    def combine(self, profiles: Profiles) -> Floats:
        return np.nanmax(profiles.proba, axis=0)


class Vote(Rule):
    """The majority vote. Ties go to the class with the higher mean probability."""

    def combine(self, profiles: Profiles) -> Floats:
        return vote_shares(profiles)


class Product(Rule):
    """The product of the classifiers' probabilities.

    Each posterior contains the class prior. With `prior="training"` it is divided out of all but
    one, so that it counts only once.
    """

    def __init__(self, prior: str = "uniform") -> None:
        self.prior = prior

    def expect(self, counts: Ints) -> None:
        if self.prior == "training":
            self.prior_ = counts / counts.sum()

    def combine(self, profiles: Profiles) -> Floats:
        uniform = np.full(profiles.n_classes, 1 / profiles.n_classes)
        prior = getattr(self, "prior_", uniform)
        logs = self._log_scores(profiles, prior.clip(FLOOR, 1 - FLOOR))
        return softmax(np.where(prior > 0, logs, -np.inf), axis=1)

    def _log_scores(self, profiles: Profiles, prior: Floats) -> Floats:
        return _evidence(profiles.log_proba, np.log(prior))


class Probabilistic(Product):
    """Bayes' rule for each class against the rest, if the classifiers are independent."""

    def __init__(self, prior: str = "training", alpha: float = 1.0) -> None:
        self.prior = prior
        self.alpha = alpha

    def _log_scores(self, profiles: Profiles, prior: Floats) -> Floats:
        log_odds = _evidence(logit(profiles.proba.clip(FLOOR, 1 - FLOOR)), logit(prior))
        return log_expit(np.log(self.alpha) + log_odds)


def _evidence(beliefs: Floats, prior: Floats) -> Floats:
    """Return the log prior plus what each classifier adds to it."""
    return prior + np.nansum(beliefs - prior, axis=0)


def vote_shares(profiles: Profiles) -> Floats:
    """Return each class's share of the votes, with ties broken by the mean probability."""
    counts = (profiles.votes[..., None] == np.arange(profiles.n_classes)).sum(axis=0)
    shares = counts / counts.sum(axis=1, keepdims=True)
    return shares + TIE_BREAK * np.nanmean(profiles.proba, axis=0)


# With a uniform prior, as they fuse windows over time.
BY_NAME: dict[str, Rule] = {
    "vote": Vote(),
    "average": Average(),
    "product": Product(),
    "probabilistic": Probabilistic(prior="uniform"),
    "median": Median(),
    "min": Minimum(),
    "max": Maximum(),
}
