"""The contract of every learner, then what is particular to each."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from paretofuse.learners.by_name import NamedClassifier
from paretofuse.learners.catalog import LEARNERS
from paretofuse.learners.cnn import FrameCnn, build_network, standardise
from paretofuse.learners.delta import DeltaNetwork
from paretofuse.learners.fuzzy_svm import FuzzySvm
from paretofuse.learners.kernel import KernelMachine
from paretofuse.learners.logistic import Logistic
from paretofuse.learners.mid_level import MidLevelNetwork
from paretofuse.learners.network import Network, NetworkEnsemble
from paretofuse.learners.rbf import RbfNetwork
from paretofuse.learners.reducer import fit_reducer
from paretofuse.learners.unsupervised import Oja, OnlineKMeans, SelfOrganisingMap
from paretofuse.testing.contracts import LearnerContract
from tests.support import classification

DIGITS = load_digits()


class TestLearners(LearnerContract):
    @pytest.fixture(params=[*LEARNERS.names(), "RandomForestClassifier", "SVC"])
    def settings(self, request):
        return LEARNERS.parse({"learner": request.param, "inputs": ["any"]})


@parametrize_with_checks(
    [
        *(Logistic(), KernelMachine(), Network(), NetworkEnsemble(designs=((4, 60), (8, 100)))),
        *(DeltaNetwork(epochs=5), RbfNetwork(), FuzzySvm(), MidLevelNetwork(epochs=20)),
        *(NamedClassifier(), Oja(steps=50), OnlineKMeans(steps=50), SelfOrganisingMap(4, steps=50)),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_is_scikit_learns(n_classes):
    x, y = classification(n_classes=n_classes)
    expected = LogisticRegression(C=0.1, class_weight="balanced").fit(x, y).predict_proba(x)
    np.testing.assert_allclose(Logistic().fit(x, y).predict_proba(x), expected, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_on_wide_data_with_repeated_samples_is_at_scikit_learns_optimum(n_classes):
    x, y = classification(n_samples=90, n_features=400, n_classes=n_classes)
    x[1] = x[0]
    exact = LogisticRegression(C=0.1, class_weight="balanced", tol=1e-10).fit(x[:60], y[:60])
    ours = Logistic().fit(x[:60], y[:60])
    np.testing.assert_allclose(ours.predict_proba(x), exact.predict_proba(x), atol=5e-3)


def test_an_ensemble_holds_the_networks_of_its_designs():
    x, y = classification()
    profiles = NetworkEnsemble(designs=[(2, 10), (5, 37)]).fit(x, y).profiles(x)
    np.testing.assert_array_equal(profiles.proba[1], Network(5, 37).fit(x, y).predict_proba(x))
    assert not np.allclose(profiles.proba[1], Network(5, 36).fit(x, y).predict_proba(x))


@pytest.mark.parametrize("size", [40, 50, 70, 100])
def test_the_cnn_has_5223_parameters_at_every_frame_size(size):
    network = build_network(7, torch.Generator()).cpu()
    assert sum(weights.numel() for weights in network.parameters()) == 5223
    assert network(torch.zeros(2, 1, size, size)).shape == (2, 7)


def test_frames_vote_for_the_label_and_average_for_the_probabilities():
    cnn = FrameCnn(epochs=3, generations=0).fit(DIGITS.images[:600, None], DIGITS.target[:600])
    frames = DIGITS.images[600:1500]
    single = cnn.predict_proba(frames[:, None]).reshape(300, 3, 10)
    clips = frames.reshape(300, 3, 8, 8)
    answers = cnn.respond(clips)
    np.testing.assert_allclose(answers.proba[0], single.mean(axis=1), atol=1e-6)
    votes = (single.argmax(axis=2)[..., None] == np.arange(10)).sum(axis=1)
    expected = (votes + single.mean(axis=1) / 2).argmax(axis=1)
    np.testing.assert_array_equal(answers.votes[0], expected)
    assert (expected != single.mean(axis=1).argmax(axis=1)).any()


def digits_accuracy(**settings):
    images = DIGITS.images[:, None]
    cnn = FrameCnn(**settings).fit(images[:1200], DIGITS.target[:1200])
    return cnn.score(images[1200:], DIGITS.target[1200:])


def test_the_genetic_stage_alone_learns_a_little_and_backpropagation_the_rest():
    assert 0.2 < np.mean([digits_accuracy(epochs=0, random_state=seed) for seed in range(3)]) < 0.5
    assert digits_accuracy() > 0.89
    assert digits_accuracy(generations=0) > 0.89


def test_the_genetic_loss_never_rises_and_is_that_of_the_weights_that_it_leaves():
    x, y = DIGITS.images[:200, None], DIGITS.target[:200]
    cnn = FrameCnn(epochs=0).fit(x, y)
    assert len(cnn.genetic_losses_) == 20
    assert cnn.genetic_losses_ == sorted(cnn.genetic_losses_, reverse=True)
    assert cnn.genetic_losses_[-1] == pytest.approx(log_loss(y, cnn.predict_proba(x)), abs=1e-5)
    assert cnn.genetic_losses_[-1] < cnn.genetic_losses_[0] - 0.02


def test_zero_generations_is_plain_backpropagation():
    x, y = DIGITS.images[:100], DIGITS.target[:100]
    random = torch.Generator().manual_seed(0)
    network = build_network(10, random).cpu()
    frames, optimiser = standardise(torch.tensor(x)), torch.optim.Adam(network.parameters(), 1e-3)
    for batch in torch.randperm(100, generator=random).split(32):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(frames[batch]), torch.tensor(y)[batch]).backward()
        optimiser.step()
    plain = FrameCnn(epochs=1, generations=0).fit(x[:, None], y).predict_proba(x[:, None])
    np.testing.assert_allclose(plain, network(frames).softmax(dim=1).detach(), atol=1e-4)


@pytest.mark.parametrize("n_samples", [9, 150])
def test_the_reducer_standardises_before_and_after_pca(n_samples, rng):
    x = rng.normal(size=(n_samples, 12)) @ rng.normal(size=(12, 12)) * np.arange(1, 13) + 50
    scores = PCA(5).fit_transform(StandardScaler().fit_transform(x))
    expected = StandardScaler().fit_transform(scores)
    np.testing.assert_allclose(fit_reducer(x, 5).transform(x), expected, atol=1e-4)


def test_constant_columns_empty_components_and_unknown_values_come_out_as_zero(rng):
    x = np.column_stack([np.full(20, 0.1), np.full(20, np.nan), np.arange(20), np.arange(20)])
    new = np.array([[7, 7, np.nan, 9.5], [7, 7, 30, -30]])
    np.testing.assert_array_equal(fit_reducer(x, None).transform(new)[0], 0)
    np.testing.assert_array_equal(fit_reducer(x, 3).transform(new)[:, 1:], 0)
