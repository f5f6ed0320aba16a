"""A left-to-right hidden Markov model for each class, whose states emit Gaussian mixtures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GMMHMM
from scipy.special import log_softmax

from paretofuse.learners.base import SequenceLearner
from paretofuse.values import Floats, Ints, Profiles

PARAMETERS = ("transmat_", "weights_", "means_", "covars_")
START_NOISE, START_VARIANCE = 0.2, 0.01
# Slight priors, without which a state or a mixture that no step visits turns to NaN.
PRIORS = {"weights_prior": 1.01, "means_weight": 1e-3, "covars_prior": -1, "covars_weight": 0.01}


@dataclass(eq=False, repr=False)
class HmmClassifier(SequenceLearner):
    """A classifier of sequences with one hidden Markov model for each class.

    The posterior is the softmax of the classes' log-likelihoods, which is close to one-hot.
    `per_step` divides them by the length first, which softens it.
    """

    states: int = 4
    mixtures: int = 2
    epochs: int = 20
    per_step: bool = False
    random_state: int = 0

    def learn(self, x: list[Floats], y: Ints, n_classes: int) -> None:
        states, rng = min(self.states, *map(len, x)), np.random.default_rng(self.random_state)
        self.models_ = []
        for label in range(n_classes):
            sequences = [x[row] for row in np.flatnonzero(y == label)]
            start = initial_parameters(sequences, states, self.mixtures, rng)
            model = left_to_right(start, self.epochs)
            model.fit(np.vstack(sequences), [len(sequence) for sequence in sequences])
            self.models_.append({name: getattr(model, name) for name in PARAMETERS})

    def log_likelihoods(self, x: list[Floats]) -> Floats:
        """Return the (sequences, classes) log-likelihoods under each class's model."""
        models = [left_to_right(parameters) for parameters in self.models_]
        return np.array([[model.score(sequence) for model in models] for sequence in x])

    def respond(self, x: list[Floats]) -> Profiles:
        scale = np.array([[len(sequence)] for sequence in x]) if self.per_step else 1
        logs = log_softmax(self.log_likelihoods(x) / scale, axis=1)[None]
        return Profiles.of(np.exp(logs), logs)


def initial_parameters(
    sequences: list[Floats], states: int, mixtures: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Initialise a model by cutting each sequence into equal parts, one for each state.

    hmmlearn's own initialisation ignores the order of the steps.
    """
    cuts = zip(*(np.array_split(sequence, states) for sequence in sequences), strict=True)
    parts = [np.vstack(pieces) for pieces in cuts]
    mean = np.array([part.mean(axis=0) for part in parts])[:, None]
    variance = np.array([part.var(axis=0) for part in parts])[:, None]
    moves = _allowed_moves(states)
    noise = rng.standard_normal((states, mixtures, mean.shape[2]))
    return {
        "transmat_": moves / moves.sum(axis=1, keepdims=True),
        "weights_": np.full((states, mixtures), 1 / mixtures),
        "means_": mean + START_NOISE * np.sqrt(variance) * noise,
        "covars_": np.repeat(variance + START_VARIANCE, mixtures, axis=1),
    }


def left_to_right(parameters: dict[str, Floats], epochs: int = 0) -> Any:
    """Build a model that starts in its first state, and can only stay or go on to the next."""
    states, mixtures = parameters["weights_"].shape
    priors = PRIORS | {"transmat_prior": 1 + 0.01 * _allowed_moves(states)}
    model = DiagonalMixtureHmm(
        states, mixtures, n_iter=epochs, init_params="", params="tmcw", **priors
    )
    for name, value in (parameters | {"startprob_": np.eye(states)[0]}).items():
        setattr(model, name, value)
    return model


def _allowed_moves(states: int) -> Floats:
    return np.eye(states) + np.eye(states, k=1)


class DiagonalMixtureHmm(GMMHMM):
    """hmmlearn's model, with the emissions of all states in a few matrix products.

    The library loops over the states in Python for every sequence, and runs k-means even when it
    is given a start. The results are the same.
    """

    def _init(self, X: Floats, lengths: Any = None) -> None:
        self.n_features = X.shape[1]

    def _compute_log_likelihood(self, X: Floats) -> Floats:
        return np.logaddexp.reduce(self._log_densities(X), axis=2)

    def _compute_posteriors_log(self, forward: Floats, backward: Floats) -> Floats:
        return _softmax(forward + backward)

    def _accumulate_sufficient_statistics(
        self, stats: dict[str, Any], X: Floats, lattice: Floats, posteriors: Floats, *passes: Floats
    ) -> None:
        BaseHMM._accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, *passes)
        shares = (posteriors[..., None] * _softmax(self._log_densities(X))).transpose(1, 2, 0)
        mass, first, second = shares.sum(axis=2), shares @ X, shares @ X**2
        stats["post_sum"] += posteriors.sum(axis=0)
        stats["post_mix_sum"] += mass
        stats["m_n"] += first
        stats["c_n"] += second - 2 * self.means_ * first + self.means_**2 * mass[..., None]

    def _log_densities(self, x: Floats) -> Floats:
        """Return the weighted log density of each Gaussian, as (steps, states, mixtures)."""
        precision = 1 / self.covars_
        scaled = self.means_ * precision
        constant = (np.log(2 * np.pi * self.covars_) + self.means_ * scaled).sum(axis=2)
        varying = (precision @ (x**2).T - 2 * scaled @ x.T).transpose(2, 0, 1)
        return np.log(self.weights_) - (constant + varying) / 2


def _softmax(logs: Floats) -> Floats:
    shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
