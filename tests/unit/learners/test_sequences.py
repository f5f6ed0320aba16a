"""Windows, hidden Markov models and echo state networks."""

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from hypothesis import given, settings
from hypothesis import strategies as st
from reservoirpy.nodes import Ridge
from sklearn.model_selection import cross_val_score

from paretofuse.learners import echo
from paretofuse.learners.echo import EchoStateNetwork
from paretofuse.learners.hmm import PARAMETERS, HmmClassifier, initial_parameters, left_to_right
from paretofuse.model.inference import windows
from paretofuse.values import Framing


def ramps(rng, n=40):
    """Rising or falling, so that only the order of the steps tells the classes apart."""
    y = np.arange(n) % 2
    lines = [np.linspace(-1, 1, rng.integers(8, 16))[:, None] * (1 - 2 * label) for label in y]
    return [line + rng.normal(0, 0.3, (len(line), 3)) for line in lines], y


@pytest.mark.parametrize("learner", [HmmClassifier(), EchoStateNetwork(30)])
def test_a_sequence_learner_tells_by_order_and_cross_validates(learner, rng):
    x, y = ramps(rng)
    assert cross_val_score(learner, x, y, cv=2).min() > 0.9
    learner.fit(x, y)
    for wrong in [], [x[0][:, :2]], [x[0][:0]], [x[0] * np.nan], x[0]:
        with pytest.raises(ValueError, match=r"steps, features|3 finite numbers"):
            learner.predict(wrong)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 5))
def test_windows_slide_over_the_steps(extra, size, hop):
    steps = np.arange(2.0 * (size + extra - 1)).reshape(-1, 2)
    pieces = [steps[at : at + size] for at in range(0, extra, hop)]
    stacked, moments = (windows(steps, Framing(size, size, hop, s)) for s in ("steps", "moments"))
    np.testing.assert_array_equal(stacked, [piece.ravel() for piece in pieces])
    np.testing.assert_allclose(moments, [[*piece.mean(0), *piece.std(0)] for piece in pieces])


def test_worked_log_likelihoods():
    classifier, moves = HmmClassifier(), np.array([[0.5, 0.5], [0, 1]])
    values = moves, np.ones((2, 1)), np.array([0.0, 3]).reshape(2, 1, 1), np.ones((2, 1, 1))
    classifier.models_ = [dict(zip(PARAMETERS, values, strict=True))]
    found = classifier.log_likelihoods([np.c_[[0.0, 1, 3]], np.c_[[3.0, 1, 0]]])
    assert found[:, 0] == pytest.approx([-4.2665, -9.1272], abs=1e-4)


def test_the_quick_model_trains_as_hmmlearns_own(rng):
    x, _ = ramps(rng, 10)
    start = initial_parameters(x, 3, 2, rng)
    quick = left_to_right(start, epochs=5)
    stock = GMMHMM(**quick.get_params())
    vars(stock).update(start, startprob_=quick.startprob_)
    for model in quick, stock:
        model.fit(np.vstack(x), [len(each) for each in x])
    for name in PARAMETERS:
        np.testing.assert_allclose(getattr(quick, name), getattr(stock, name), rtol=1e-6)


@settings(max_examples=5)
@given(seed=st.integers(0, 99))
def test_a_large_model_on_little_data_stays_finite_and_left_to_right(seed):
    x, y = ramps(np.random.default_rng(seed), 12)
    x = [each * [1, 1, 0] for each in x]
    classifier = HmmClassifier(states=20, mixtures=4, random_state=seed).fit(x, y)
    assert np.isfinite(classifier.log_likelihoods(x)).all()
    for model in classifier.models_:
        assert len(moves := model["transmat_"]) == min(map(len, x))
        assert not (np.tril(moves, -1) + np.triu(moves, 2)).any()


def test_dividing_by_the_length_softens_the_posterior_and_keeps_the_decision(rng):
    x, y = ramps(rng)
    sharp, soft = (HmmClassifier(per_step=each).fit(x, y).profiles(x) for each in (False, True))
    np.testing.assert_array_equal(sharp.votes, soft.votes)
    assert sharp.logs.min() < np.log(1e-12) < 10 * np.log(0.1) < soft.logs.min()


def test_the_worked_reservoir():
    network, u = EchoStateNetwork(washout=0), np.c_[[1, 0, -1, 0.5]]
    network.input_weights_, network.weights_ = np.c_[[0.5, -0.3]], np.array([[0, 0.4], [-0.4, 0]])
    ((_, states),) = network.states(u)
    expected = [[0.4621, -0.2913], [-0.1160, -0.1828], [-0.5176, 0.3332], [0.3655, 0.0570]]
    np.testing.assert_allclose(states, expected, atol=1e-4)
    network.fit_readout([(u, np.c_[[0.8, -0.8, -0.8, 0.8]])])
    assert network.readout_[:, 0] == pytest.approx([3.4419, 2.1056], abs=1e-4)
    assert network.outputs(u)[:, 0] == pytest.approx([0.7518, -0.6551, -0.7932, 0.8805], abs=1e-4)


@given(seed=st.integers(0, 99), units=st.integers(2, 30))
def test_a_reservoir_has_its_radius_however_sparse(seed, units):
    network = EchoStateNetwork(units, random_state=seed)
    network.draw_reservoir(3)
    assert abs(np.linalg.eigvals(network.weights_)).max() == pytest.approx(0.9)
    assert set(abs(network.input_weights_).ravel()) == {0.3}


def test_the_readout_is_reservoirpys_ridge_whatever_the_stretches(rng, monkeypatch):
    network = EchoStateNetwork(20, leak=0.3, washout=10, direct=True, ridge=0.1)
    u, targets = rng.normal(size=(60, 2)), rng.uniform(-0.9, 0.9, (60, 1))
    network.draw_reservoir(2)
    ((_, states),) = network.states(u)
    oracle = Ridge(0.1, fit_bias=False).fit(states, np.arctanh(targets), warmup=10)
    monkeypatch.setattr(echo, "STEPS_PER_BATCH", 7)
    network.fit_readout([(u, targets)])
    np.testing.assert_allclose(network.readout_, oracle.Wout, atol=1e-8)
