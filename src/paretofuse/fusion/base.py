"""What every fusion rule has in common."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from paretofuse.values import Bools, Floats, Ints, Profiles


class StackingData(NamedTuple):
    """What a rule learns from, a row a sample or window. Each has at least one answer."""

    profiles: Profiles
    y: Ints  # numbered among the rule's `classes_`
    groups: Ints | None
    series: Ints  # equal for the windows of one sample

    @property
    def units(self) -> Ints | None:
        """What a split of these rows must keep together, if anything."""
        has_windows = len(np.unique(self.series)) < len(self.series)
        return self.series if self.groups is None and has_windows else self.groups


class Rule(ClassifierMixin, BaseEstimator):
    """A subclass writes `combine`, and saves any state as learners do.

    As a scikit-learn classifier, its X is the members' probabilities: (samples, classifiers,
    classes), or the same flattened, as `StackingClassifier` hands them to its final estimator.
    """

    def combine(self, profiles: Profiles) -> Floats:
        """(samples, classes) scores. At least one classifier has answered for each sample."""
        raise NotImplementedError

    def expect(self, counts: Ints) -> None:
        """Take note of how many training samples each class has."""

    def learn(self, data: StackingData) -> None:
        """Learn from profiles, usually of groups that the members were not trained on."""

    def falls_back(self, profiles: Profiles) -> Bools:
        """The samples that it has learned nothing about, and leaves to the average."""
        return np.zeros(profiles.votes.shape[1], bool)

    def fuse(self, profiles: Profiles) -> Profiles:
        """One profile that sums to 1, or no decision where no classifier has answered."""
        answered = profiles.answered
        fused = np.full(profiles.proba.shape[1:], np.nan)
        if answered.any():
            fused[answered] = normalise(self.combine(profiles.take(answered).without_vetoes()))
        return Profiles.of(fused[None])

    def fit(
        self,
        X: Profiles | ArrayLike,
        y: ArrayLike,
        groups: Ints | None = None,
        series: Ints | None = None,
    ) -> Self:
        """If some class has no sample, y must hold each sample's column number."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        profiles = _as_profiles(X, len(self.classes_))
        if len(codes) != profiles.votes.shape[1]:
            raise ValueError(f"X has {profiles.votes.shape[1]} samples, but y has {len(codes)}.")
        self.n_classifiers_, self.n_columns_ = len(profiles.proba), profiles.n_classes
        if self.n_columns_ != len(self.classes_) and not set(self.classes_) <= set(
            range(self.n_columns_)
        ):
            raise ValueError(
                f"X has {self.n_columns_} columns a classifier, but y has {len(self.classes_)} "
                "classes. Give each class one column, in sorted order."
            )
        columns = self.seen(profiles)[codes]
        self.expect(np.bincount(columns, minlength=self.n_columns_))
        # A sample of a class that no classifier has seen says nothing about how good they are.
        knows = profiles.present & ~profiles.is_unseen[:, np.arange(len(codes)), columns]
        kept = np.logical_or.reduce(knows)
        kept = kept if kept.any() else profiles.answered
        series = np.arange(len(codes)) if series is None else np.asarray(series)
        groups = None if groups is None else np.asarray(groups)[kept]
        self.learn(
            StackingData(profiles.take(kept).without_vetoes(), codes[kept], groups, series[kept])
        )
        return self

    def predict_proba(self, X: Profiles | ArrayLike) -> Floats:
        return self._scores(X, "proba")

    def predict(self, X: Profiles | ArrayLike) -> NDArray[Any]:
        return self.classes_[self._scores(X, "decisive").argmax(axis=1)]

    def _scores(self, X: Profiles | ArrayLike, kind: str) -> Floats:
        check_is_fitted(self)
        profiles = _as_profiles(X, self.n_columns_)
        if len(profiles.proba) != self.n_classifiers_:
            raise ValueError(
                f"X has {len(profiles.proba)} classifiers, but fit had {self.n_classifiers_}. "
                "Keep an absent one's place, with NaN in it."
            )
        fused = getattr(self.fuse(profiles), kind)
        return normalise(np.nan_to_num(fused[0][:, self.seen(profiles)]))

    def seen(self, profiles: Profiles) -> Ints:
        """The column of each of `classes_`."""
        every_class = len(self.classes_) == profiles.n_classes
        return np.arange(profiles.n_classes) if every_class else self.classes_


class TrainedRule(Rule):
    """A subclass writes `learn` and `respond`. A class that it never saw scores 0."""

    def respond(self, profiles: Profiles) -> Floats:
        """(samples, classes_) scores."""
        raise NotImplementedError

    def combine(self, profiles: Profiles) -> Floats:
        fused = np.zeros(profiles.proba.shape[1:])
        fused[:, self.seen(profiles)] = self.respond(profiles)
        if (unknown := self.falls_back(profiles)).any():
            fused[unknown] = np.nanmean(profiles.proba[:, unknown], axis=0)
        return fused


def normalise(scores: Floats) -> Floats:
    """Negative scores count as zero, and a row of zeros becomes uniform."""
    scores = scores.clip(min=0)
    scores[scores.sum(axis=1) == 0] = 1
    return scores / scores.sum(axis=1, keepdims=True)


def _as_profiles(given: Profiles | ArrayLike, n_classes: int) -> Profiles:
    if isinstance(given, Profiles):
        return given
    x = np.asarray(given, float)
    if x.ndim == 2 and x.shape[1] % n_classes == 0:
        x = x.reshape(len(x), -1, n_classes)
    if x.ndim != 3 or (x < 0).any() or (abs(x.sum(axis=2) - 1) > 1e-3).any():
        raise ValueError(
            f"X must hold each classifier's {n_classes} probabilities, which sum to 1, or NaN if "
            "it is absent: (samples, classifiers, classes), or (samples, classifiers × classes)."
        )
    return Profiles.of(x.swapaxes(0, 1))
