"""Single-layer networks: one neuron a class, trained sample by sample by the delta rule."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from paretofuse.fusion.base import normalise
from paretofuse.fusion.fixed import TIE_BREAK
from paretofuse.learners.base import FuzzyLearner
from paretofuse.values import Floats, Ints, Profiles

DEFAULT_RATE = 0.01
DIVERGED = 1e30  # long before a weight overflows, its outputs mean nothing


@dataclass(frozen=True)
class Neurons:
    """The arithmetic of a layer of neurons of one kind.

    The weights are (neurons, inputs), and x is one input or several.
    """

    kind: str  # "linear", "threshold", "sigmoid" or "rbf"
    slope: float = 1.0
    width: float = 1.0

    def potential(self, x: Floats, weights: Floats) -> Floats:
        """Return each neuron's value before its activation function."""
        if self.kind != "rbf":
            return x @ weights.T
        squares = np.square(x).sum(axis=-1, keepdims=True) + np.square(weights).sum(axis=1)
        return (2 * x @ weights.T - squares) / (2 * self.width**2)

    def output(self, x: Floats, weights: Floats) -> Floats:
        """Return each neuron's activation."""
        potential = self.potential(x, weights)
        match self.kind:
            case "linear":
                return potential
            case "threshold":
                return (potential >= 0).astype(float)
            case "sigmoid":
                return expit(self.slope * potential)
            case "rbf":
                return np.exp(potential)
        raise ValueError(f"neuron is {self.kind!r}. Use linear, threshold, sigmoid or rbf.")

    def delta(self, x: Floats, weights: Floats, target: Floats) -> Floats:
        """Return the change in the weights for one sample, at a learning rate of 1.

        An RBF neuron's weights are its centre, which moves down the gradient of the error.
        """
        output = self.output(x, weights)
        error = (target - output)[:, None]
        return error * output[:, None] * (x - weights) if self.kind == "rbf" else error * x


@dataclass(eq=False, repr=False)
class DeltaNetwork(FuzzyLearner):
    """A single-layer network with one neuron a class, trained by the delta rule.

    A neuron's threshold is learned as the weight of a constant input.
    """

    neuron: str = "sigmoid"
    epochs: int = 100
    rate: float | None = None
    slope: float = 1.0
    width: float | None = None
    random_state: int = 0

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        x = _with_constant(x)
        means = targets.T @ x / targets.sum(axis=0)[:, None].clip(min=1e-12)
        spread = np.sqrt(np.square(x - targets @ means).sum(axis=1).mean())
        self.width_ = self.width or float(spread) or 1.0
        weights = means if self.neuron == "rbf" else np.zeros_like(means)
        # A linear neuron diverges once the rate passes 2 / |x|², which wide inputs soon reach.
        limit = 1 / np.square(x).sum(axis=1).max() if self.neuron == "linear" else np.inf
        rate = self.rate or min(DEFAULT_RATE, limit)
        neurons, rng = self._neurons(), np.random.default_rng(self.random_state)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(self.epochs):
                for row in rng.permutation(len(x)):
                    weights += rate * neurons.delta(x[row], weights, targets[row])
                if not (abs(weights) < DIVERGED).all():
                    raise ValueError(f"The weights diverged at a rate of {rate:g}. Lower `rate`.")
        self.weights_ = weights

    def respond(self, x: Floats) -> Profiles:
        neurons, x = self._neurons(), _with_constant(x)
        # Where several neurons fire, or none, the one with the highest potential wins.
        tie_break = softmax(neurons.potential(x, self.weights_), axis=1)
        scores = normalise(neurons.output(x, self.weights_)) + TIE_BREAK * tie_break
        return Profiles.of(normalise(scores)[None])

    def _neurons(self) -> Neurons:
        return Neurons(self.neuron, self.slope, self.width_)


def _with_constant(x: Floats) -> Floats:
    return np.column_stack([x, np.ones(len(x))])
