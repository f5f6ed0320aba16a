"""Hebbian and competitive learning, sample by sample, as scikit-learn transformers."""

from dataclasses import dataclass
from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from paretofuse.values import Floats, Ints
from paretofuse.values.arrays import squared_distances


@dataclass(eq=False, repr=False)
class OnlineReducer(TransformerMixin, BaseEstimator):
    """Base class of reducers that learn one sample at a time.

    It makes `steps` updates in shuffled epochs, so its time does not grow with the data.
    """

    components: int = 2
    steps: int = 20000
    random_state: int = 0

    def learn(self, x: Floats, order: Ints, rng: np.random.Generator) -> Floats:
        """Return the (components, features) weights learned from the rows of x in this order."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the weights from X, of shape (samples, features). y is ignored."""
        x, rng = validate_data(self, X, dtype=float), np.random.default_rng(self.random_state)
        epochs = [rng.permutation(len(x)) for _ in range(-(-self.steps // len(x)))]
        self.weights_ = self.learn(x, np.concatenate(epochs)[: self.steps], rng)
        return self

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


class Oja(OnlineReducer):
    """Linear neurons whose weights tend to the principal axes, in order."""

    def learn(self, x: Floats, order: Ints, rng: np.random.Generator) -> Floats:
        self.mean_ = x.mean(axis=0)
        energy = np.square(x - self.mean_).sum(axis=1)
        # A rate is relative to the usual energy, and capped so that no outlier overshoots.
        rates = np.geomspace(0.2, 0.002, len(order)) / max(energy.mean(), 1e-300)
        rates = np.minimum(rates, 0.5 / energy[order].clip(min=1e-300))
        weights = rng.normal(0, x.shape[1] ** -0.5, (self.components, x.shape[1]))
        for row, rate in zip(order, rates, strict=True):
            weights += rate * oja_change(x[row] - self.mean_, weights)
        return weights

    def transform(self, X: ArrayLike) -> Floats:
        """Project X on the learned axes."""
        return (self._checked(X) - self.mean_) @ self.weights_.T


def oja_change(x: Floats, weights: Floats) -> Floats:
    """Return the weight update of Oja's rule for several neurons, in Sanger's form."""
    output = (weights @ x)[:, None]
    return output * (x - np.cumsum(output * weights, axis=0))


class OnlineKMeans(OnlineReducer):
    """Online k-means: the prototype nearest to each sample moves to the mean of those it won."""

    def learn(self, x: Floats, order: Ints, rng: np.random.Generator) -> Floats:
        prototypes = x[rng.choice(len(x), self.components, replace=self.components > len(x))]
        wins = np.zeros(self.components)
        for step, row in enumerate(order):
            gaps = x[row] - prototypes
            winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
            wins[winner] += 1
            prototypes += self.pull(winner, wins, step / len(order))[:, None] * gaps
            if (step + 1) % len(x) == 0 and step < len(order) / 2 and not wins.all():
                prototypes[wins == 0] = x[rng.choice(len(x), (wins == 0).sum())]
        return prototypes

    def pull(self, winner: int, wins: Floats, progress: float) -> Floats:
        """Return the share of its distance to the sample that each prototype moves."""
        return (np.arange(self.components) == winner) / wins[winner]

    def transform(self, X: ArrayLike) -> Floats:
        """Return each sample's distance to each prototype."""
        return squared_distances(self._checked(X), self.weights_) ** 0.5


@dataclass(eq=False, repr=False)
class SelfOrganisingMap(OnlineKMeans):
    """Kohonen's self-organising map.

    The prototypes fill a square grid row by row, and the winner's neighbours move with it.
    """

    components: int = 64

    def pull(self, winner: int, wins: Floats, progress: float) -> Floats:
        side = isqrt(self.components - 1) + 1
        rate = 0.5 * (0.01 / 0.5) ** progress
        reach = side / 2 * (1 / side) ** progress  # from half the grid down to half a cell
        return rate * neighbourhood(winner, self.components, side, reach)


def neighbourhood(winner: int, n_units: int, side: int, reach: float) -> Floats:
    """Return each unit's Gaussian weight, by its distance on the grid from the winner."""
    rows, columns = np.divmod(np.arange(n_units), side)
    squares = (rows - rows[winner]) ** 2 + (columns - columns[winner]) ** 2
    return np.exp(-squares / (2 * reach**2))
