"""The product rule with a learned weight for each member, which mutes weak or redundant ones."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from paretofuse.evaluation.balance import balanced_weights, padded_sizes
from paretofuse.fusion.base import StackingData, TrainedRule, normalise
from paretofuse.targets.metrics import HIT_RATES
from paretofuse.values import Floats, Ints, Profiles

MIN_WEIGHT = 1e-3  # members that say nothing useful still break the tie
MIN_LOG_PROBA = -30  # or one member's certainty could outweigh any other evidence
PENALTY = 1.0  # on the squared weights, against the summed log loss


class WeightedProduct(TrainedRule):
    """A weighted product of the members' probabilities, fitted to minimise the log loss.

    Its probabilities are calibrated for classes that are as frequent as in training. Under a
    balanced metric such as "uar" it decides as if all classes were equally frequent, which for two
    classes amounts to a learned threshold.
    """

    def __init__(self, metric: str = "uar") -> None:
        self.metric = metric

    def learn(self, data: StackingData) -> None:
        evidence = self._evidence(data.profiles)
        sizes = padded_sizes(np.bincount(data.y, minlength=len(self.classes_)))
        self.prior_ = sizes / sizes.sum()
        # A member counts for more when another that told the same is absent.
        one = np.eye(len(evidence), dtype=bool)
        subsets = np.unique(np.vstack([one, ~one, one.any(axis=0)]), axis=0)
        self.subsets_ = subsets[subsets.any(axis=1)]
        fits = [_fit(evidence * subset[:, None, None], data.y) for subset in self.subsets_]
        self.weights_ = np.array([fit[:-1] for fit in fits]) * self.subsets_
        self.shifts_ = np.array([fit[-1] for fit in fits])

    def respond(self, profiles: Profiles) -> Floats:
        """Return probabilities for equally frequent classes.

        Each sample uses the weights of the smallest fitted subset that holds its members.
        """
        present = profiles.present.T
        holds = present.astype(int) @ ~self.subsets_.T == 0
        idle = ~present @ (self.weights_.T + self.subsets_.T)
        subset = np.where(holds, idle, np.inf).argmin(axis=1)
        logits = np.einsum("nm,mnk->nk", self.weights_[subset], self._evidence(profiles))
        logits[:, -1] += self.shifts_[subset]
        return softmax(logits, axis=1)

    def fuse(self, profiles: Profiles) -> Profiles:
        balanced, prior = super().fuse(profiles), np.zeros(profiles.n_classes)
        prior[self.seen(profiles)] = self.prior_
        proba = normalise(balanced.proba[0] * prior)[None]
        if HIT_RATES[self.metric].is_balanced:
            return replace(balanced, proba=proba, decision_scores=balanced.proba)
        return Profiles.of(proba)

    def _evidence(self, profiles: Profiles) -> Floats:
        """Return (members, samples, classes_) log probabilities, with 0 for an absent member."""
        logs = profiles.log_proba[..., self.seen(profiles)]
        return np.nan_to_num(logs.clip(min=MIN_LOG_PROBA))


def _fit(evidence: Floats, y: Ints) -> Floats:
    """Return each member's weight, then the last class's bias, which is 0 unless there are two."""
    n_members, _, n_classes = evidence.shape
    shift = np.broadcast_to(np.eye(n_classes)[-1], (1, *evidence.shape[1:]))
    terms, truth = np.concatenate([evidence, shift]), np.eye(n_classes)[y]
    sample_weights = balanced_weights(y, n_classes)[:, None]
    # A rare class's few samples, however heavily they are weighted, are all the evidence there is.
    penalty = PENALTY * (sample_weights**2).mean()

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(weights, terms, 1), axis=1)
        slope = np.tensordot(terms, (np.exp(logs) - truth) * sample_weights, 2)
        value = penalty * weights @ weights - (logs * truth * sample_weights).sum()
        return value / len(y), (slope + 2 * penalty * weights) / len(y)

    bounds = [*[(MIN_WEIGHT, None)] * n_members, (None, None) if n_classes == 2 else (0, 0)]
    start = np.append(np.full(n_members, 1 / n_members), 0)
    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
