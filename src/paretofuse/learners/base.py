"""The base classes of learners, built in or from a plug-in."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from paretofuse.values import Floats, Ints, Profiles


class Learner(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers that members use. A subclass implements `learn` and `respond`.

    This class validates the inputs, encodes the labels and provides scikit-learn's interface. Keep
    what is learned in attributes that end in an underscore and hold arrays or JSON values, because
    only those are saved. The built-in learners are dataclasses, which gives them the constructor
    that scikit-learn expects.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels seen in `fit`, sorted.
    takes_images : bool
        Whether X may have more than two dimensions.

    Examples
    --------
    >>> class Prior(Learner):
    ...     def learn(self, x, y, n_classes):
    ...         self.shares_ = np.bincount(y, minlength=n_classes) / len(y)
    ...
    ...     def respond(self, x):
    ...         return Profiles.of(np.tile(self.shares_, (1, len(x), 1)))
    >>> Prior().fit([[0.0], [1.0], [2.0]], ["calm", "sad", "sad"]).predict([[5.0]]).tolist()
    ['sad']
    """

    takes_images = False

    def learn(self, x: Any, y: Ints, n_classes: int) -> None:
        """Fit the model to validated data.

        Parameters
        ----------
        x : ndarray of shape (samples, features)
            The training samples. A `SequenceLearner` gets a list of (steps, features) arrays.
        y : ndarray of shape (samples,)
            The classes, numbered from 0.
        n_classes : int
            The number of classes.
        """
        raise NotImplementedError

    def respond(self, x: Any) -> Profiles:
        """Compute the class probabilities of validated samples.

        Parameters
        ----------
        x : ndarray of shape (samples, features)
            The samples, in the form that `learn` was given.

        Returns
        -------
        Profiles
            Made by `Profiles.of` from (classifiers, samples, classes) probabilities. There is one
            classifier, unless the learner is an ensemble whose parts are fused separately.
        """
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Validate the data, encode the labels and call `learn`.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples.
        y : array-like of shape (samples,)
            Their labels.

        Returns
        -------
        self
        """
        x, codes = self._checked(X, y)
        self.learn(x, codes, len(self.classes_))
        return self

    def profiles(self, X: ArrayLike) -> Profiles:
        """Validate X and return the result of `respond`, which is what fusion rules read."""
        check_is_fitted(self)
        return self.respond(validate_data(self, X, reset=False, allow_nd=self.takes_images))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the (samples, classes) probabilities, in the order of `classes_`."""
        return self.profiles(X).pooled().proba[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the predicted label of each sample."""
        votes = self.profiles(X).pooled().votes[0]
        return self.classes_[votes]

    def _checked(self, X: Any, y: ArrayLike) -> tuple[Any, Ints]:
        x, y = validate_data(self, X, y, allow_nd=self.takes_images)
        return x, self._encode(y)

    def _encode(self, y: ArrayLike) -> Ints:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes


class FuzzyLearner(Learner):
    """Base class of learners that can fit soft labels, such as the shares of raters' votes.

    A subclass implements `learn_targets` and `respond`.

    Attributes
    ----------
    precision : type
        The floating-point type to which `fit` converts X.
    """

    precision: type = np.float64
    __metadata_request__fit: ClassVar = {"groups": True}

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        """Fit the model to validated samples and soft labels.

        Parameters
        ----------
        x : ndarray of shape (samples, features)
            The training samples.
        targets : ndarray of shape (samples, classes)
            Each row sums to 1. It is one-hot if `fit` was given no memberships.
        groups : ndarray of shape (samples,) or None
            Each sample's group, which any inner split must keep together.
        """
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        memberships: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Validate the data and call `learn_targets`.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples.
        y : array-like of shape (samples,)
            Their labels.
        memberships : array-like of shape (samples, classes), optional
            Soft labels to fit in place of y, with a column for each class of y in sorted order.
        groups : array-like of shape (samples,), optional
            Each sample's group, such as its speaker.

        Returns
        -------
        self
        """
        x, codes = self._checked(X, y)
        targets = np.eye(len(self.classes_))[codes]
        if memberships is not None:
            shares = check_array(memberships, ensure_non_negative=True, input_name="memberships")
            if shares.shape != targets.shape or not shares.sum(axis=1).all():
                raise ValueError(f"memberships must be {targets.shape}, with no row of zeros.")
            targets = shares / shares.sum(axis=1, keepdims=True)
        group_ids = None if groups is None else np.asarray(groups)
        self.learn_targets(x.astype(self.precision, copy=False), targets, group_ids)
        return self


class SequenceLearner(Learner):
    """Base class of learners that classify sequences.

    Its X is a list of (steps, features) arrays, which may differ in length. A subclass implements
    `learn` and `respond`.

    Attributes
    ----------
    stepwise : bool
        If True, y and the predictions have an item for every step of every sequence, in order.
    """

    stepwise = False  # if so, y and the answers have an item for every step, end to end

    def _checked(self, X: Any, y: ArrayLike) -> tuple[Any, Ints]:
        sequences = _sequences(X)
        check_consistent_length(np.concatenate(sequences) if self.stepwise else sequences, y)
        self.n_features_in_ = sequences[0].shape[1]
        return sequences, self._encode(column_or_1d(y))

    def profiles(self, X: Any) -> Profiles:
        check_is_fitted(self)
        return self.respond(_sequences(X, self.n_features_in_))


def _sequences(X: Any, n_features: int | None = None) -> list[Floats]:
    sequences = [np.asarray(sequence, float) for sequence in X]
    if not sequences or any(steps.ndim != 2 or not steps.size for steps in sequences):
        raise ValueError("X must be a list of (steps, features) arrays, none of them empty.")
    wanted = n_features or sequences[0].shape[1]
    if any(steps.shape[1] != wanted or not np.isfinite(steps).all() for steps in sequences):
        raise ValueError(f"Every step of every sequence must hold {wanted} finite numbers.")
    return sequences
