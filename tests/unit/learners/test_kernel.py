"""The closed forms against explicit refits, and what the kernel machine makes of them."""

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from paretofuse.evaluation.scores import calibration_error
from paretofuse.learners import kernel, ridge
from paretofuse.learners.catalog import LEARNERS
from paretofuse.learners.kernel import KernelMachine
from paretofuse.values import Dataset, Fitted
from tests.support import classification


@pytest.mark.parametrize("n_features", [8, 200], ids=["primal", "dual"])
def test_held_out_scores_are_those_of_refitting_without_each_group(n_features):
    x, y = classification(n_samples=90, n_features=n_features)
    x, y = (each[y + np.arange(90) % 2 > 0] for each in (x, y))  # unbalanced
    groups, targets = np.arange(len(y)) % 4, np.eye(3)[y]
    task = ridge.RidgeProblem.of(targets, groups)
    solution = ridge.from_features(x, task, [0.7])

    def refit(rows):
        return KernelRidge(alpha=0.7).fit(x[rows], targets[rows] - 1 / 3, task.weights[rows])

    expected = np.empty_like(targets)
    for group in range(4):
        expected[groups == group] = refit(groups != group).predict(x[groups == group])
    factor = task.calibrate(expected)[0]
    np.testing.assert_allclose(solution.held_out, factor * expected, atol=1e-6)
    np.testing.assert_allclose(
        x @ solution.coefficients, factor * refit(groups >= 0).predict(x), atol=1e-6
    )
    np.testing.assert_allclose(np.bincount(y, task.weights), len(y) / 3)


def test_a_cue_that_holds_only_within_speakers_earns_no_confidence(rng):
    speakers, y = np.arange(240) // 30, np.arange(240) % 2
    x = rng.normal(size=(8, 2, 40))[speakers, y] + rng.normal(0, 0.3, (240, 40))
    strangers = rng.normal(size=(200, 40))
    assert KernelMachine().fit(x, y).predict_proba(strangers).max(axis=1).mean() > 0.8
    assert (
        KernelMachine().fit(x, y, groups=speakers).predict_proba(strangers).max(axis=1).mean()
        < 0.65
    )


def test_its_probabilities_are_calibrated(rng):
    y = np.arange(4600) % 3
    x = rng.normal(size=(4600, 30)) + np.eye(3, 30)[y]
    proba = KernelMachine().fit(x[:600], y[:600]).predict_proba(x[600:])
    assert 0.5 < (proba.argmax(axis=1) == y[600:]).mean() < 0.7
    assert calibration_error(y[600:], proba) < 0.04


@pytest.mark.parametrize("most", [2000, 100], ids=["few samples", "many samples"])
def test_it_learns_a_curved_boundary(monkeypatch, most):
    monkeypatch.setattr(kernel, "MAX_SAMPLES_IN_A_KERNEL", most)
    x, y = make_circles(600, noise=0.1, factor=0.4, random_state=0)
    machine = KernelMachine().fit(x[:400], y[:400])
    assert machine.score(x[400:], y[400:]) > 0.95


@pytest.mark.parametrize("width", [2, 40, 3000])
def test_the_fourier_features_give_the_rbf_kernel(width, rng):
    x = rng.normal(0, width**-0.5, (100, width))
    features = kernel.rbf_features(x, kernel.draw_signs(width, 2048), 2048)
    assert np.abs(features @ features.T - rbf_kernel(x, gamma=0.5)).mean() < 0.01


def test_nothing_in_it_grows_with_the_training_rows(rng):
    x, y = rng.normal(size=(130, 7)), np.arange(130) % 3
    few, many = (
        Fitted.of("kernel", {}, KernelMachine().fit(x[:n], y[:n])).state for n in (50, 130)
    )
    shapes = {name: np.shape(value) for name, value in many.items()}
    assert shapes == {name: np.shape(value) for name, value in few.items()}
    assert not any(len(shape) == 2 and shape[1] == 7 for shape in shapes.values())


@pytest.mark.parametrize(
    ("table", "holds"),
    [
        *(({"learner": name}, False) for name in ("kernel", "logistic", "esn", "LinearSVC")),
        *(({"learner": name}, True) for name in ("fuzzy-svm", "rbf", "sklearn.svm.SVC")),
        ({"learner": "BaggingClassifier", "params": {"estimator": {"learner": "SVC"}}}, True),
        ({"learner": "logistic", "components": 3, "reducer": "kmeans"}, True),
    ],
)
def test_a_learner_knows_whether_it_holds_training_rows(table, holds):
    assert LEARNERS.parse(table | {"inputs": ["any"]}).holds_training_rows is holds


def test_it_keeps_the_layers_that_tell_the_classes_apart(rng):
    y, x = np.arange(120) % 2, rng.normal(size=(120, 6, 10))
    x[:, [2, 4], :3] += 2 * y[:, None, None]
    names = [f"layer{layer:02}_{unit:04}" for layer in range(6) for unit in range(10)]
    n_layers = Dataset(x.reshape(120, 60), np.ones(120, bool), names).n_layers
    assert set(KernelMachine(n_layers).fit(x.reshape(120, 60), y).columns_ // 10) == {2, 4}
    assert Dataset(x, np.ones(120, bool), ["x_1", "x_2", "y_1", "y_2"]).n_layers == 1


def test_on_many_wide_samples_the_approximation_loses_little(monkeypatch, rng):
    y, factors = np.arange(900) % 3, rng.normal(size=(900, 10))
    x = (factors + 2 * np.eye(3, 10)[y]) @ rng.normal(0, 0.3, (10, 200)) + rng.normal(
        size=(900, 200)
    )
    exact = KernelMachine().fit(x[:600], y[:600]).predict_proba(x[600:])
    monkeypatch.setattr(kernel, "MAX_SAMPLES_IN_A_KERNEL", 100)
    monkeypatch.setattr(kernel, "LINEAR_AXES_OF_MANY", 50)
    monkeypatch.setattr(kernel, "RBF_AXES_OF_MANY", 30)
    approximate = KernelMachine().fit(x[:600], y[:600]).predict_proba(x[600:])
    assert np.abs(approximate - exact).mean() < 0.04
    assert (approximate.argmax(axis=1) == y[600:]).mean() > 0.7
