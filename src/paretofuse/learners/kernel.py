"""The `auto` recipe's learner: kernel ridge regression, tuned on held-out groups in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct, next_fast_len
from scipy.special import log_softmax

from paretofuse.evaluation.folds import partition
from paretofuse.learners import ridge
from paretofuse.learners.base import FuzzyLearner
from paretofuse.learners.ridge import RidgeProblem, Solution
from paretofuse.values import Floats, Ints, Profiles
from paretofuse.values.arrays import squared_distances

MAX_PARTS = 10
# Above this many samples, fewer frequencies and axes keep time and memory linear in their number.
MAX_SAMPLES_IN_A_KERNEL = 2000
FREQUENCIES, FREQUENCIES_OF_MANY = 2048, 384
LINEAR_AXES_OF_MANY, RBF_AXES_OF_MANY = 1000, 300
SHRINKAGE = 0.1
ROWS_PER_BATCH = 4096
ROUNDS = 3  # of sign flips and cosine transforms in the random projection

Signs = NDArray[np.int8]


def squash(x: Floats) -> Floats:
    """Limit standardised features smoothly to ±2, so that no outlier dominates a kernel."""
    return 2 * np.tanh(np.asarray(x, np.float32) / 2)


@dataclass(eq=False, repr=False)
class KernelMachine(FuzzyLearner):
    """Ridge regression with a linear and with an RBF kernel, averaged and calibrated.

    Its probabilities take the classes to be equally frequent. If X is several `layers` of equal
    width side by side, it keeps the third of them that do best. The RBF kernel comes from random
    Fourier features, so the fitted model holds coefficients and no training rows.
    """

    precision = np.float32

    layers: int = 1

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        several = groups is not None and len(np.unique(groups)) > 1
        parts = partition(targets.argmax(axis=1), groups if several else None, MAX_PARTS)
        task = RidgeProblem.of(targets, parts)
        x = squash(x)
        self.columns_ = _best_layers(x, task, self.layers)
        x = x[:, self.columns_]
        self.mean_, self.norm_ = _centre_and_norm(x)
        x = self._scaled(x)

        is_large = len(x) > MAX_SAMPLES_IN_A_KERNEL
        self.n_frequencies_ = FREQUENCIES_OF_MANY if is_large else FREQUENCIES
        self.signs_ = draw_signs(x.shape[1], self.n_frequencies_)
        linear = _solve(_with_bias, x, task, LINEAR_AXES_OF_MANY if is_large else None)
        radial = _solve(self._radial, x, task, RBF_AXES_OF_MANY if is_large else None)
        decoder = _decoder(linear.held_out + radial.held_out, task)
        # In the order in which the store returns them, or a loaded model would round differently.
        self.linear_, self.radial_, self.decoder_ = map(
            np.ascontiguousarray, (linear.coefficients, radial.coefficients, decoder)
        )

    def respond(self, x: Floats) -> Profiles:
        scaled = (self._scaled(squash(rows[:, self.columns_])) for rows in _batches(x))
        scores = [
            _with_bias(batch) @ self.linear_ + self._radial(batch) @ self.radial_
            for batch in scaled
        ]
        logs = log_softmax(_with_bias(np.vstack(scores)) @ self.decoder_, axis=1)[None]
        return Profiles.of(np.exp(logs), logs)

    def _scaled(self, x: Floats) -> Floats:
        return (x - self.mean_) / np.float32(self.norm_)

    def _radial(self, x: Floats) -> Floats:
        """Return the RBF model's inputs, scaled like the linear kernel at a typical distance."""
        if hasattr(self, "landmarks_"):  # a model of format 1, which compares with training rows
            return np.exp(1 - squared_distances(x, self.landmarks_) / 2) + 1
        features = rbf_features(x, self.signs_, self.n_frequencies_)
        return _with_bias(np.float32(np.exp(0.5)) * features)


def _solve(
    expand: Callable[[Floats], Floats], x: Floats, task: RidgeProblem, most_axes: int | None
) -> Solution:
    """Fit ridge regression on `expand(x)`, which ends in a term for each column of x and a bias.

    If x has more columns than `most_axes`, those terms are fitted on its main axes.
    """
    width = x.shape[1]
    if most_axes is None or width <= most_axes:
        return ridge.from_features(np.vstack([*map(expand, _batches(x))]), task)
    # One step of power iteration turns some of the samples toward the main axes.
    start = x[np.random.default_rng(0).permutation(len(x))[:most_axes]]
    axes = np.linalg.qr(x.T @ (x @ start.T))[0]

    def projected(rows: Floats) -> Floats:
        others, terms, bias = np.hsplit(expand(rows), [-width - 1, -1])
        return np.hstack([others, terms @ axes, bias])

    solution = ridge.from_features(np.vstack([*map(projected, _batches(x))]), task)
    others, slopes, bias = np.vsplit(solution.coefficients, [-most_axes - 1, -1])
    return solution._replace(coefficients=np.vstack([others, axes @ slopes, bias]))


def _best_layers(x: Floats, task: RidgeProblem, n_layers: int) -> Ints:
    """Return the columns of the third of the layers that have the lowest held-out loss."""
    layers = np.arange(x.shape[1]).reshape(n_layers, -1)

    def loss(columns: Ints) -> float:
        mean, norm = _centre_and_norm(x[:, columns])
        features = _with_bias((x[:, columns] - mean) / np.float32(norm))
        return ridge.from_features(features, task, ridge.PENALTIES[1:-1:2]).loss

    ranked = np.argsort([*map(loss, layers)], kind="stable") if n_layers > 1 else [0]
    return layers[np.sort(ranked[: max(1, n_layers // 3)])].ravel()


def _decoder(scores: Floats, task: RidgeProblem) -> Floats:
    """Fit the linear map from ridge scores and a bias term to logits.

    With least squares, two classes can mask a third that lies between them. Discriminant analysis
    of the held-out scores avoids that but is noisier, so the two are averaged.
    """
    inputs, plain = _with_bias(scores), np.eye(scores.shape[1] + 1, scores.shape[1])
    # Calibrated on the scores that it was fitted to, it would be far too sure of small classes.
    held_out = np.empty_like(scores)
    for part in task.parts:
        others = np.delete(np.arange(len(scores)), part) if len(task.parts) > 1 else part
        held_out[part] = inputs[part] @ _discriminant(scores, task, others)
    discriminant = _discriminant(scores, task, np.arange(len(scores)))
    first, second = task.calibrate(scores)[0], task.calibrate(held_out)[0]
    factor = task.calibrate(first * scores + second * held_out)[0]
    return factor * (first * plain + second * discriminant)


def _discriminant(scores: Floats, task: RidgeProblem, rows: Ints) -> Floats:
    """Return linear discriminant analysis of these rows, as a map from scores and a 1 to logits."""
    scores, targets, n_classes = scores[rows], task.targets[rows], scores.shape[1]
    sizes = targets.sum(axis=0)
    means = (targets / sizes.clip(min=1e-12)).T @ scores
    residuals = (scores - targets @ means).T
    covariance = np.atleast_2d(np.cov(residuals, aweights=task.weights[rows], ddof=0))
    covariance += (SHRINKAGE * covariance.trace() / n_classes + 1e-9) * np.eye(n_classes)
    directions = np.linalg.solve(covariance, means.T)
    return np.vstack([directions, -(means.T * directions).sum(axis=0) / 2])


def _centre_and_norm(x: Floats) -> tuple[Floats, float]:
    return x.mean(axis=0), float(np.sqrt(x.var(axis=0).sum())) or 1.0


def _with_bias(x: Floats) -> Floats:
    return np.pad(x, ((0, 0), (0, 1)), constant_values=1)


def _batches(x: Floats) -> list[Floats]:
    return np.array_split(x, -(-len(x) // ROWS_PER_BATCH))


def draw_signs(n_columns: int, n_frequencies: int) -> Signs:
    """Return the random signs that define the frequencies for inputs of this width."""
    length = next_fast_len(max(n_columns, n_frequencies), real=True)
    return np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (ROUNDS, length))


def rbf_features(x: Floats, signs: Signs, n_frequencies: int) -> Floats:
    """Return random Fourier features, whose dot products estimate exp(-|x - y|² / 2).

    That kernel is a series in x·y. Its constant and linear terms are computed exactly, and only
    the rest is left to chance, which takes away about three quarters of the error. The result is
    (samples, 1 + 2 × frequencies + columns): the constant, random and linear terms.
    """
    x = np.asarray(x, np.float32)
    envelope = np.exp(-np.einsum("ij,ij->i", x, x) / 2)[:, None]
    phases, scale = _phases(x, signs)[:, :n_frequencies], np.float32(n_frequencies**-0.5)
    cosines, sines = np.cos(phases) - envelope, np.sin(phases) - envelope * phases
    return np.hstack([envelope, scale * cosines, scale * sines, envelope * x])


def _phases(x: Floats, signs: Signs) -> Floats:
    """Project on orthogonal, nearly Gaussian frequencies (Yu et al. 2016).

    Sign flips and cosine transforms stand in for a dense random matrix, which for thousands of
    features would be far larger and slower than the rest of the model.
    """
    length = signs.shape[1]
    rotated = np.pad(x, ((0, 0), (0, length - x.shape[1])))
    for flips in signs:
        rotated = dct(rotated * flips, norm="ortho", overwrite_x=True)
    return rotated * np.float32(length**0.5)
