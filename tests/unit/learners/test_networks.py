"""Neurons and their learning rules, RBF networks, and mid-level fusion."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Perceptron

from paretofuse.learners.delta import DeltaNetwork, Neurons
from paretofuse.learners.mid_level import MidLevelNetwork
from paretofuse.learners.rbf import RbfNetwork, output_layer, widths_of
from paretofuse.learners.reducer import fit_reducer
from paretofuse.learners.unsupervised import (
    Oja,
    OnlineKMeans,
    SelfOrganisingMap,
    neighbourhood,
    oja_change,
)
from paretofuse.store import codec
from tests.support import classification

X, C = np.array([1.0, 2.0]), np.array([[0.5, -1.0]])
BLOBS = make_blobs(150, centers=[[-4, 0], [4, 0], [0, 6]], random_state=0)


@pytest.mark.parametrize(
    ("kind", "expected"), [("linear", -1.5), ("threshold", 0), ("sigmoid", 0.1824), ("rbf", 0.3147)]
)
def test_worked_neurons(kind, expected):
    assert Neurons(kind, width=2).output(X, C) == pytest.approx([expected], abs=1e-4)


def test_worked_steps():
    np.testing.assert_allclose(C + 0.1 * Neurons("linear").delta(X, C, np.ones(1)), [[0.75, -0.5]])
    np.testing.assert_allclose(C + 0.1 * oja_change(X, C), [[0.2375, -1.075]])
    hebb = oja_change(X, C) + (C @ X) ** 2 * C  # Oja's rule is Hebb's with a decay
    np.testing.assert_allclose(C + 0.1 * hebb, [[0.35, -1.3]])
    pull = OnlineKMeans(1).pull(winner=0, wins=np.array([10.0]), progress=0)
    np.testing.assert_allclose(C + pull * (X - C), [[0.55, -0.7]])


@pytest.mark.parametrize("neuron", ["linear", "threshold", "sigmoid", "rbf"])
def test_every_neuron_learns(neuron):
    assert DeltaNetwork(neuron, epochs=20).fit(*BLOBS).score(*BLOBS) > 0.98


def test_linear_neurons_tend_to_least_squares():
    x, y = classification()
    oracle = LinearRegression().fit(x, np.eye(3)[y])
    learned = DeltaNetwork("linear", rate=0.001).fit(x, y).weights_
    np.testing.assert_allclose(learned, np.c_[oracle.coef_, oracle.intercept_], atol=0.01)


def test_threshold_neurons_are_perceptrons():
    x, y = classification(n_classes=2)
    order = np.random.default_rng(0).permutation(150)
    y = y if y[order[0]] == 0 else 1 - y  # the two differ only in what a potential of 0 means
    oracle = Perceptron(eta0=0.5, shuffle=False).partial_fit(x[order], y[order], [0, 1])
    learned = DeltaNetwork("threshold", epochs=1, rate=0.5).fit(x, y).weights_[1]
    np.testing.assert_allclose(learned, [*oracle.coef_[0], *oracle.intercept_])


def test_wide_inputs_diverge_only_at_a_rate_that_was_asked_for(rng):
    x, y = rng.normal(size=(60, 1000)), np.arange(60) % 2
    assert DeltaNetwork("linear").fit(x, y).score(x, y) == 1
    with pytest.raises(ValueError, match=r"diverged.*Lower `rate`"):
        DeltaNetwork("linear", rate=0.01).fit(x, y)


def test_oja_finds_the_principal_axes_in_order(rng):
    x = rng.normal(size=(400, 6)) * [5, 3, 2, 1, 1, 1] @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    cosines = Oja(3).fit(x + 9).weights_ @ PCA(3).fit(x).components_.T
    np.testing.assert_allclose(abs(cosines), np.eye(3), atol=0.06)


def test_online_k_means_finds_scikit_learns_centres():
    found = OnlineKMeans(3, steps=3000).fit(BLOBS[0])
    assert (
        found.transform(KMeans(3, random_state=0).fit(BLOBS[0]).cluster_centers_).min(1).max() < 0.1
    )


def test_a_map_is_ordered_and_as_tight_as_minisoms(rng):
    x = rng.random((500, 2))
    oracle = MiniSom(8, 8, 2, sigma=4, sigma_decay_function="linear_decay_to_one", random_seed=0)
    oracle.train(x, 5000, random_order=True)
    distances = SelfOrganisingMap(steps=5000).fit(x).transform(x)
    assert distances.min(axis=1).mean() < oracle.quantization_error(x)
    first, second = (np.divmod(unit, 8) for unit in distances.argsort(axis=1).T[:2])
    assert (abs(np.subtract(first, second)).max(axis=0) == 1).mean() > 0.95
    np.testing.assert_allclose(neighbourhood(11, 64, 8, 2), oracle.neighborhood((1, 3), 2).ravel())
    np.testing.assert_array_equal(neighbourhood(11, 64, 8, 1e-3), np.eye(64)[11])


@pytest.mark.parametrize("method", ["oja", "kmeans", "som"])
def test_a_reducer_gives_standardised_columns_and_survives_the_store(method):
    x, _ = classification()
    reduced = codec.decode(codec.encode(fit_reducer(x * 7 + 3, 5, method))).transform(x * 7 + 3)
    assert reduced.shape == (150, 5)
    np.testing.assert_allclose([reduced.mean(axis=0) + 1, reduced.std(axis=0)], 1, atol=1e-4)


def test_the_worked_rbf_network_fits_xor():
    x, xor = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])
    weights = output_layer(x, x[[0, 3]], np.full(2, 0.5**0.5), xor)
    assert weights[:, 0] == pytest.approx([-2.5027, -2.5027, 2.8413], abs=1e-4)
    assert RbfNetwork().fit(x, xor[:, 0]).predict_proba(x)[:, 1] == pytest.approx(xor[:, 0])


def test_a_width_is_the_mean_distance_to_three_neighbours():
    assert widths_of(np.array([[0.0], [1], [2], [6], [50]]))[0] == pytest.approx(3)
    assert widths_of(np.zeros((1, 2))) == 1


@settings(max_examples=10)
@given(seed=st.integers(0, 99), rate=st.sampled_from([0.01, 10.0]))
def test_the_third_phase_never_raises_the_error(seed, rate):
    x, y = classification(60)
    two, three = (
        np.square(RbfNetwork(2, n, 20, rate, seed).fit(x, y).outputs(x) - np.eye(3)[y]).mean()
        for n in (2, 3)
    )
    assert three < two if rate < 1 else three <= two + 1e-12


def test_mid_level_fusion_learns_what_no_modality_tells_alone(rng):
    x = rng.normal(size=(600, 5))
    y = (x[:, 0] > 0) ^ (x[:, 3] > 0)
    network = MidLevelNetwork(blocks=[2, 3]).fit(x[:400], y[:400])
    assert network.score(x[400:], y[400:]) > 0.9
    assert [layer.shape for layer in network.layers_] == [(3, 32), (4, 32), (65, 32), (33, 2)]
