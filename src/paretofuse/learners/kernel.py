"""The `auto` recipe's member: closed-form fits whose every choice is made on held-out groups."""

import numpy as np
from scipy.special import log_softmax

from paretofuse.evaluation.folds import partition
from paretofuse.learners import ridge
from paretofuse.learners.base import FuzzyLearner
from paretofuse.learners.ridge import Solution, Task
from paretofuse.values import Floats, Ints, Profiles
from paretofuse.values.arrays import squared_distances

MOST_PARTS = 10
MOST_LANDMARKS = 2000  # up to this many samples the kernels are exact
LANDMARKS_OF_MANY = 1000
SHRINKAGE = 0.1
ROWS_PER_PASS = 4096


def squash(x: Floats) -> Floats:
    """For standardised features. Their tails are heavy, and one outlier would rule a kernel."""
    return 2 * np.tanh(np.asarray(x, np.float32) / 2)


class KernelMachine(FuzzyLearner):
    """Ridge regression with a linear and with an RBF kernel, averaged and calibrated.

    Its probabilities take the classes to be equally frequent. If X is several `layers` of equal
    width side by side, it keeps the third of them that do best.
    """

    precision = np.float32

    def __init__(self, layers: int = 1) -> None:
        self.layers = layers

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        several = groups is not None and len(np.unique(groups)) > 1
        task = Task.of(
            targets, partition(targets.argmax(axis=1), groups if several else None, MOST_PARTS)
        )
        x = squash(x)
        self.columns_ = _best_layers(x, task, self.layers)
        x = x[:, self.columns_]
        self.mean_, self.norm_ = _centre_and_norm(x)
        x = self._scaled(x)

        if len(x) <= MOST_LANDMARKS:
            self.landmarks_ = x
            linear = ridge.from_features(_with_bias(x), task)
            radial = ridge.from_kernel(self._radial(x).astype(float), task)
        else:
            linear, radial = self._approximate(x, task)
        decoder = _decoder(linear.held_out + radial.held_out, task)
        # In the order in which the store returns them, or a loaded model would round differently.
        self.linear_, self.radial_, self.decoder_, self.landmarks_ = map(
            np.ascontiguousarray,
            (linear.coefficients, radial.coefficients, decoder, self.landmarks_),
        )

    def respond(self, x: Floats) -> Profiles:
        scaled = (self._scaled(squash(rows[:, self.columns_])) for rows in _passes(x))
        scores = [
            _with_bias(each) @ self.linear_ + self._radial(each) @ self.radial_ for each in scaled
        ]
        logs = log_softmax(_with_bias(np.vstack(scores)) @ self.decoder_, axis=1)[None]
        return Profiles.of(np.exp(logs), logs)

    def _approximate(self, x: Floats, task: Task) -> tuple[Solution, Solution]:
        """From some of the samples, which keeps time and memory linear in their number."""
        self.landmarks_ = x[np.random.default_rng(0).permutation(len(x))[:LANDMARKS_OF_MANY]]
        if x.shape[1] <= LANDMARKS_OF_MANY:
            linear = ridge.from_features(_with_bias(x), task)
        else:  # one step of power iteration turns the landmarks toward the main axes
            axes = np.linalg.qr(x.T @ (x @ self.landmarks_.T))[0]
            linear = ridge.from_features(_with_bias(x @ axes), task)
            slopes, bias = linear.coefficients[:-1], linear.coefficients[-1:]
            linear = linear._replace(coefficients=np.vstack([axes @ slopes, bias]))
        basis = _inverse_root(self._radial(self.landmarks_).astype(float))  # Nyström's method
        radial = ridge.from_features(np.vstack([self._radial(r) @ basis for r in _passes(x)]), task)
        return linear, radial._replace(coefficients=basis @ radial.coefficients)

    def _scaled(self, x: Floats) -> Floats:
        return (x - self.mean_) / np.float32(self.norm_)

    def _radial(self, x: Floats) -> Floats:
        """Scaled to match the linear kernel at the typical distance, and with a bias of 1."""
        return np.exp(1 - squared_distances(x, self.landmarks_) / 2) + 1


def _best_layers(x: Floats, task: Task, n_layers: int) -> Ints:
    layers = np.arange(x.shape[1]).reshape(n_layers, -1)

    def loss(columns: Ints) -> float:
        mean, norm = _centre_and_norm(x[:, columns])
        features = _with_bias((x[:, columns] - mean) / np.float32(norm))
        return ridge.from_features(features, task, ridge.PENALTIES[1:-1:2]).loss

    ranked = np.argsort([*map(loss, layers)], kind="stable") if n_layers > 1 else [0]
    return layers[np.sort(ranked[: max(1, n_layers // 3)])].ravel()


def _decoder(scores: Floats, task: Task) -> Floats:
    """From scores and a 1 to logits. Least squares lets two classes mask a third between them;
    discriminant analysis of the held-out scores does not, but is noisier. This is their mean."""
    n_classes, shares = scores.shape[1], task.targets / task.targets.sum(axis=0)
    means = shares.T @ scores
    covariance = np.cov((scores - task.targets @ means).T, aweights=task.weights, ddof=0).reshape(
        n_classes, -1
    )
    covariance += (SHRINKAGE * covariance.trace() / n_classes + 1e-9) * np.eye(n_classes)
    directions = np.linalg.solve(covariance, means.T)
    discriminant = np.vstack([directions, -(means.T * directions).sum(axis=0) / 2])
    plain = np.eye(n_classes + 1, n_classes)

    def calibrated(decoder: Floats) -> Floats:
        return decoder * task.calibrate(_with_bias(scores) @ decoder)[0]

    return calibrated(calibrated(plain) + calibrated(discriminant))


def _centre_and_norm(x: Floats) -> tuple[Floats, float]:
    return x.mean(axis=0), float(np.sqrt(x.var(axis=0).sum())) or 1.0


def _with_bias(x: Floats) -> Floats:
    return np.pad(x, ((0, 0), (0, 1)), constant_values=1)


def _inverse_root(kernel: Floats) -> Floats:
    values, vectors = np.linalg.eigh(kernel)
    kept = values > 1e-7 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)


def _passes(x: Floats) -> list[Floats]:
    return np.array_split(x, -(-len(x) // ROWS_PER_PASS))
