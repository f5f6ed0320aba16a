"""Stacking: rules that learn a map from all the members' probabilities to the classes.

The linear associative memories are here. `fusion.svm` and `learners.stackers` hold the nonlinear
maps, which import more.
"""

from dataclasses import dataclass

import numpy as np

from paretofuse.fusion.base import StackingData, TrainedRule
from paretofuse.values import Bools, Floats, Profiles

MIN_EXAMPLES = 20
RANK_TOLERANCE = 1e-10  # each classifier's columns sum to 1, so two or more are never of full rank


class StackingRule(TrainedRule):
    """Base class of rules that read a sample's probabilities as one feature vector.

    A subclass implements `fit_stacker` and `predict_scores`.
    """

    def fit_stacker(self, x: Floats, data: StackingData) -> None:
        """Fit the map, given x of shape (samples, classifiers × classes_)."""
        raise NotImplementedError

    def predict_scores(self, x: Floats) -> Floats:
        """Return the (samples, classes_) scores of flattened probabilities."""
        raise NotImplementedError

    def learn(self, data: StackingData) -> None:
        self.prior_ = np.bincount(data.y, minlength=len(self.classes_)) / len(data.y)
        patterns, counts = np.unique(data.profiles.present.T, axis=0, return_counts=True)
        self.familiar_ = patterns[(counts >= MIN_EXAMPLES) | (counts == counts.max())]
        self.fit_stacker(self._flatten(data.profiles), data)

    def respond(self, profiles: Profiles) -> Floats:
        return self.predict_scores(self._flatten(profiles))

    def falls_back(self, profiles: Profiles) -> Bools:
        """Mark the samples whose pattern of absent members was rare or unseen in training."""
        return ~(profiles.present.T[:, None] == self.familiar_).all(axis=2).any(axis=1)

    def _flatten(self, profiles: Profiles) -> Floats:
        """Put the classifiers side by side, with the class prior in place of a missing answer."""
        proba = profiles.proba[..., self.seen(profiles)]
        return np.hstack(list(np.where(profiles.present[..., None], proba, self.prior_)))


@dataclass(eq=False, repr=False)
class LinearMemory(StackingRule):
    """A linear associative memory: the scores are the flattened probabilities times a matrix.

    With `separate`, each classifier has a memory of its own, and their outputs are averaged.
    """

    separate: bool = False

    def associate(self, x: Floats, targets: Floats) -> Floats:
        """Return the (features, classes) weights that map x to its one-hot targets."""
        raise NotImplementedError

    def fit_stacker(self, x: Floats, data: StackingData) -> None:
        targets = np.eye(len(self.classes_))[data.y]
        blocks = np.hsplit(x, len(data.profiles.proba) if self.separate else 1)
        weights = [self.associate(block, targets) for block in blocks]
        self.weights_ = np.vstack(weights) / len(blocks)

    def predict_scores(self, x: Floats) -> Floats:
        return x @ self.weights_


@dataclass(eq=False, repr=False)
class HebbMemory(LinearMemory):
    """A memory learned by Hebb's rule, whose weights are stacked soft confusion matrices.

    It favours large classes unless it is `balanced`.
    """

    balanced: bool = False

    def associate(self, x: Floats, targets: Floats) -> Floats:
        return x.T @ targets / (targets.sum(axis=0).clip(min=1) if self.balanced else 1)


@dataclass(eq=False, repr=False)
class DeltaMemory(LinearMemory):
    """A memory learned by the delta rule.

    It runs batch gradient descent on the squared error, from zero, at a rate of 1 / classifiers.
    """

    steps: int = 20_000

    def associate(self, x: Floats, targets: Floats) -> Floats:
        # Along each eigenvector of XᵀX the steps are a geometric series, so they are summed here.
        rate = targets.shape[1] / x.shape[1]
        curvature, axes = np.linalg.eigh(x.T @ x / len(x))
        curvature = curvature.clip(RANK_TOLERANCE**2, (1 - RANK_TOLERANCE) / rate)
        gain = -np.expm1(self.steps * np.log1p(-rate * curvature)) / curvature
        return (axes * gain) @ (axes.T @ (x.T @ targets)) / len(x)


class PseudoInverseMemory(LinearMemory):
    """A memory whose weights are the least-squares solution."""

    def associate(self, x: Floats, targets: Floats) -> Floats:
        return np.linalg.pinv(x, rtol=RANK_TOLERANCE) @ targets
