"""Trained rules that look only at which class each classifier votes for."""

import numpy as np
from scipy.special import softmax

from paretofuse.fusion.base import StackingData, TrainedRule
from paretofuse.values import Bools, Floats, Profiles


class NaiveBayes(TrainedRule):
    """Naive Bayes on the classifiers' votes. A classifier that has not answered is ignored."""

    def __init__(self, smoothing: float = 1.0) -> None:
        self.smoothing = smoothing

    def learn(self, data: StackingData) -> None:
        votes, n_classes = data.profiles.votes, len(self.classes_)
        # (classifiers, vote, true class). NO_LABEL lands in a last row, which ends up as zeros.
        counts = np.zeros((len(votes), data.profiles.n_classes + 1, n_classes))
        np.add.at(counts, (np.arange(len(votes))[:, None], votes, data.y), 1)
        smoothed = counts[:, :-1] + self.smoothing
        likelihoods = smoothed / smoothed.sum(axis=1, keepdims=True)
        self.log_likelihoods_ = np.pad(np.log(likelihoods), ((0, 0), (0, 1), (0, 0)))
        self.prior_ = np.bincount(data.y, minlength=n_classes) / len(data.y)

    def respond(self, profiles: Profiles) -> Floats:
        logs = self.log_likelihoods_[np.arange(len(profiles.votes))[:, None], profiles.votes]
        return self.prior_ * softmax(logs.sum(axis=0), axis=1)


class BehaviourKnowledgeSpace(TrainedRule):
    """A lookup table from each combination of votes to the true classes seen with it."""

    def learn(self, data: StackingData) -> None:
        self.cells_, cell = np.unique(data.profiles.votes.T, axis=0, return_inverse=True)
        self.counts_ = np.zeros((len(self.cells_), len(self.classes_)))
        np.add.at(self.counts_, (cell, data.y), 1)

    def respond(self, profiles: Profiles) -> Floats:
        known = {tuple(cell): place for place, cell in enumerate(self.cells_.tolist())}
        places = [known.get(tuple(votes), -1) for votes in profiles.votes.T.tolist()]
        return np.pad(self.counts_, ((0, 1), (0, 0)))[places]

    def falls_back(self, profiles: Profiles) -> Bools:
        """Mark the samples whose combination of votes is new, or whose classes are tied."""
        counts = self.respond(profiles)
        most = counts.max(axis=1, keepdims=True)
        return (most[:, 0] == 0) | ((counts == most).sum(axis=1) > 1)
