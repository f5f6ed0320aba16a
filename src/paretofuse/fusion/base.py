"""The base classes of fusion rules, built in or from a plug-in."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from paretofuse.values import Bools, Floats, Ints, Profiles


class StackingData(NamedTuple):
    """The training data of a rule: the members' probabilities and the true classes.

    A row is a sample or a window, and at least one classifier has answered for each.
    """

    profiles: Profiles
    y: Ints  # numbered among the rule's `classes_`
    groups: Ints | None
    series: Ints  # equal for the windows of one sample

    @property
    def units(self) -> Ints | None:
        """The groups of rows that a split must keep together, or None if there are none."""
        has_windows = len(np.unique(self.series)) < len(self.series)
        return self.series if self.groups is None and has_windows else self.groups


class Rule(ClassifierMixin, BaseEstimator):
    """Base class of fusion rules. A subclass implements `combine`.

    A rule is a scikit-learn classifier whose X holds the members' probabilities. Its shape is
    (samples, classifiers, classes), or the same flattened, as `StackingClassifier` passes them to
    its final estimator. A rule keeps what it learns as a `Learner` does, in attributes that end in
    an underscore and hold arrays or JSON values.

    Examples
    --------
    >>> class Optimist(Rule):
    ...     def combine(self, profiles):
    ...         return np.nanmax(profiles.proba, axis=0)
    >>> X = [[[0.9, 0.1], [0.4, 0.6]], [[0.2, 0.8], [np.nan, np.nan]]]
    >>> Optimist().fit(X, ["calm", "happy"]).predict(X).tolist()
    ['calm', 'happy']
    """

    def combine(self, profiles: Profiles) -> Floats:
        """Combine the classifiers' probabilities into a score for each class.

        Parameters
        ----------
        profiles : Profiles
            Its `proba` is (classifiers, samples, classes), with NaN where a classifier has not
            answered. At least one has answered for each sample.

        Returns
        -------
        ndarray of shape (samples, classes)
            The scores. `fuse` clips them at 0 and scales each row to sum to 1.
        """
        raise NotImplementedError

    def expect(self, counts: Ints) -> None:
        """Record the class frequencies, for a rule that uses a prior. The default ignores them.

        Parameters
        ----------
        counts : ndarray of shape (classes,)
            The number of training samples in each class.
        """

    def learn(self, data: StackingData) -> None:
        """Fit the rule's state. The default learns nothing.

        Parameters
        ----------
        data : StackingData
            The members' probabilities, usually for groups that they were not trained on, and the
            true classes.
        """

    def falls_back(self, profiles: Profiles) -> Bools:
        """Mark the samples that the rule knows nothing about, which get the members' average.

        Parameters
        ----------
        profiles : Profiles
            The classifiers' answers.

        Returns
        -------
        ndarray of bool, of shape (samples,)
            All False by default.
        """
        return np.zeros(profiles.votes.shape[1], bool)

    def fuse(self, profiles: Profiles) -> Profiles:
        """Fuse the classifiers' answers into one. Training and prediction both call this.

        Parameters
        ----------
        profiles : Profiles
            The classifiers' answers, any of which may be missing.

        Returns
        -------
        Profiles
            A single classifier's, whose rows sum to 1. A sample that no classifier has answered for
            gets no decision.
        """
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
        """Check the inputs, and pass them to `expect` and `learn`.

        Parameters
        ----------
        X : Profiles or array-like of shape (samples, classifiers, classes)
            The members' probabilities, with NaN for an absent member. It may be flattened.
        y : array-like of shape (samples,)
            The true classes. If some class has no sample, these must be column numbers.
        groups : ndarray of shape (samples,), optional
            Each row's group, such as its speaker.
        series : ndarray of shape (samples,), optional
            If the rows are windows, the sample that each belongs to.

        Returns
        -------
        self
        """
        self.classes_, codes = np.unique(y, return_inverse=True)
        profiles = _as_profiles(X, len(self.classes_))
        if len(codes) != profiles.votes.shape[1]:
            raise ValueError(f"X has {profiles.votes.shape[1]} samples, but y has {len(codes)}.")
        self.n_classifiers_, self.n_columns_ = len(profiles.proba), profiles.n_classes
        labels_are_columns = set(self.classes_) <= set(range(self.n_columns_))
        if self.n_columns_ != len(self.classes_) and not labels_are_columns:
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
        """Return the fused (samples, classes) probabilities, in the order of `classes_`."""
        return self._scores(X, "proba")

    def predict(self, X: Profiles | ArrayLike) -> NDArray[Any]:
        """Return the class that the rule decides on for each sample."""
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
        """Return the column of `profiles` that holds each of `classes_`."""
        every_class = len(self.classes_) == profiles.n_classes
        return np.arange(profiles.n_classes) if every_class else self.classes_


class TrainedRule(Rule):
    """Base class of rules that learn from the members' out-of-fold probabilities.

    A subclass implements `learn` and `respond`. A class that was absent from training scores 0.
    """

    def respond(self, profiles: Profiles) -> Floats:
        """Score the classes that were seen in training.

        Parameters
        ----------
        profiles : Profiles
            As for `Rule.combine`. `seen` gives the columns of those classes.

        Returns
        -------
        ndarray of shape (samples, len(classes_))
            The scores, which need not sum to 1.
        """
        raise NotImplementedError

    def combine(self, profiles: Profiles) -> Floats:
        fused = np.zeros(profiles.proba.shape[1:])
        fused[:, self.seen(profiles)] = self.respond(profiles)
        if (unknown := self.falls_back(profiles)).any():
            fused[unknown] = np.nanmean(profiles.proba[:, unknown], axis=0)
        return fused


def normalise(scores: Floats) -> Floats:
    """Scale each row to sum to 1. Negative scores count as 0, and a row of 0s becomes uniform."""
    scores = scores.clip(min=0)
    scores[scores.sum(axis=1) == 0] = 1
    return scores / scores.sum(axis=1, keepdims=True)


def _as_profiles(X: Profiles | ArrayLike, n_classes: int) -> Profiles:
    if isinstance(X, Profiles):
        return X
    x = np.asarray(X, float)
    if x.ndim == 2 and x.shape[1] % n_classes == 0:
        x = x.reshape(len(x), -1, n_classes)
    if x.ndim != 3 or (x < 0).any() or (abs(x.sum(axis=2) - 1) > 1e-3).any():
        raise ValueError(
            f"X must hold each classifier's {n_classes} probabilities, which sum to 1, or NaN if "
            "it is absent: (samples, classifiers, classes), or (samples, classifiers × classes)."
        )
    return Profiles.of(x.swapaxes(0, 1))
