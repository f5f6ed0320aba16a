"""Logistic regression with balanced class weights."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from paretofuse.learners.base import Learner
from paretofuse.values import Floats, Ints, Profiles


class Logistic(Learner):
    def __init__(self, c: float = 0.1) -> None:
        self.c = c

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        model = LogisticRegression(C=self.c, class_weight="balanced", max_iter=1000).fit(x, y)
        # With two classes scikit-learn keeps only the second one's logit; the first is zero.
        implied = n_classes - len(model.coef_)
        self.weights_ = np.pad(model.coef_, ((implied, 0), (0, 0)))
        self.bias_ = np.pad(model.intercept_, (implied, 0))

    def respond(self, x: Floats) -> Profiles:
        logits = (x @ self.weights_.T + self.bias_).astype(float)
        return Profiles.of(softmax(logits, axis=1)[None])
