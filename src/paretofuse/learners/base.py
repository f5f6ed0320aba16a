"""What every learner has in common."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from paretofuse.values import Floats, Ints, Profiles


class Learner(ClassifierMixin, BaseEstimator):
    """A subclass writes `learn` and `respond`, on checked arrays and labels that run from 0.

    It keeps what it learns in attributes that end in an underscore and hold arrays or JSON
    values, for those are what the store and the bundle save. Ours are dataclasses, which gives
    them the constructor that scikit-learn expects, but leave `repr` and equality to it.
    """

    takes_images = False

    def learn(self, x: Any, y: Ints, n_classes: int) -> None:
        raise NotImplementedError

    def respond(self, x: Any) -> Profiles:
        """One profile, or one for each classifier if the learner is an ensemble."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, codes = self._checked(X, y)
        self.learn(x, codes, len(self.classes_))
        return self

    def profiles(self, X: ArrayLike) -> Profiles:
        check_is_fitted(self)
        return self.respond(validate_data(self, X, reset=False, allow_nd=self.takes_images))

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.profiles(X).pooled().proba[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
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
    """A learner that can also fit fuzzy labels. A subclass writes `learn_targets` and `respond`."""

    precision: type = np.float64
    __metadata_request__fit: ClassVar = {"groups": True}

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        """`targets` is (samples, classes), and each row sums to 1."""
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        memberships: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`memberships` has a column for each class of y, in sorted order, and takes y's place."""
        x, codes = self._checked(X, y)
        targets = np.eye(len(self.classes_))[codes]
        if memberships is not None:
            given = check_array(memberships, ensure_non_negative=True, input_name="memberships")
            if given.shape != targets.shape or not given.sum(axis=1).all():
                raise ValueError(f"memberships must be {targets.shape}, with no row of zeros.")
            targets = given / given.sum(axis=1, keepdims=True)
        self.learn_targets(
            x.astype(self.precision, copy=False),
            targets,
            None if groups is None else np.asarray(groups),
        )
        return self


class SequenceLearner(Learner):
    """Its X is a list of (steps, features) arrays, which may differ in length."""

    stepwise = False  # if so, y and the answers have an item for every step, end to end

    def _checked(self, X: Any, y: ArrayLike) -> tuple[Any, Ints]:
        sequences = _sequences(X)
        check_consistent_length(np.concatenate(sequences) if self.stepwise else sequences, y)
        self.n_features_in_ = sequences[0].shape[1]
        return sequences, self._encode(column_or_1d(y))

    def profiles(self, X: Any) -> Profiles:
        check_is_fitted(self)
        return self.respond(_sequences(X, self.n_features_in_))


def _sequences(given: Any, n_features: int | None = None) -> list[Floats]:
    sequences = [np.asarray(sequence, float) for sequence in given]
    if not sequences or any(each.ndim != 2 or not each.size for each in sequences):
        raise ValueError("X must be a list of (steps, features) arrays, none of them empty.")
    wanted = n_features or sequences[0].shape[1]
    if any(each.shape[1] != wanted or not np.isfinite(each).all() for each in sequences):
        raise ValueError(f"Every step of every sequence must hold {wanted} finite numbers.")
    return sequences
