"""Logistic regression with balanced class weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from paretofuse.evaluation.balance import balanced_weights
from paretofuse.learners.base import Learner
from paretofuse.values import Floats, Ints, Profiles


@dataclass(eq=False, repr=False)
class Logistic(Learner):
    """L2-regularised logistic regression with balanced class weights. A lower `c` shrinks more."""

    c: float = 0.1

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        by_class = dict(zip(y, balanced_weights(y, n_classes), strict=True))
        model = LogisticRegression(C=self.c, class_weight=by_class, max_iter=1000)
        is_wide = x.shape[1] > 2 * len(x)
        weights = _fit_within_span(model, x, y) if is_wide else model.fit(x, y).coef_
        # With two classes scikit-learn keeps only the second one's logit; the first is zero.
        implied = n_classes - len(weights)
        self.weights_ = np.pad(weights, ((implied, 0), (0, 0)))
        self.bias_ = np.pad(model.intercept_, (implied, 0))

    def respond(self, x: Floats) -> Profiles:
        logits = (x @ self.weights_.T + self.bias_).astype(float)
        return Profiles.of(softmax(logits, axis=1)[None])


def _fit_within_span(model: LogisticRegression, x: Floats, y: Ints) -> Floats:
    """Fit wide data in the span of its samples, where the optimal weights are known to lie."""
    precise = x.astype(float)
    gram = precise @ precise.T
    gram.flat[:: len(gram) + 1] += 1e-10 * (gram.diagonal().max() or 1)  # samples may be alike
    coordinates = np.linalg.cholesky(gram)
    mixes = solve_triangular(coordinates.T, model.fit(coordinates, y).coef_.T)
    return (mixes.T @ precise).astype(np.result_type(x, np.float32))
