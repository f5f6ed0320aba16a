"""What every learner has in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from paretofuse.values import Floats, Ints, Profiles


class Learner(ClassifierMixin, BaseEstimator):
    """A subclass writes `learn` and `respond`, on checked arrays and labels that run from 0.

    It keeps what it learns in attributes that end in an underscore and hold arrays or JSON
    values, for those are what the store and the bundle save.
    """

    takes_images = False

    def learn(self, x: NDArray[Any], y: Ints, n_classes: int) -> None:
        raise NotImplementedError

    def respond(self, x: NDArray[Any]) -> Profiles:
        """One profile, or one for each classifier if the learner is an ensemble."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> "Learner":
        x, y = validate_data(self, X, y, allow_nd=self.takes_images)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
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
