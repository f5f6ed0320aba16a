"""Templates, Bayes, the knowledge space and the memories, on one example and against oracles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from paretofuse.testing.contracts import noisy_members
from paretofuse.values import Profiles
from tests.unit.fusion.members import build

seeds = st.integers(0, 1000)


def two_classes(*samples):
    """Each sample is every classifier's score for class 0."""
    first = np.array(samples, float).T
    return Profiles.of(np.stack([first, 1 - first], axis=2))


TRAIN = two_classes((0.9, 0.6), (0.8, 0.3), (0.4, 0.7), (0.3, 0.4), (0.6, 0.2), (0.1, 0.1))
LABELS = np.repeat([0, 1], 3)
QUERY = two_classes((0.55, 0.35))


def flat(profiles):
    return np.hstack(list(profiles.proba))


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("decision-templates", {}, [0.9719, 0.9697]),
        ("multiple-templates", {}, [0.9675, 0.9875]),
        ("cluster-templates", {"clusters": 1}, [0.9719, 0.9697]),
        ("cluster-templates", {"clusters": 9}, [0.9675, 0.9875]),
        ("decision-templates", {"similarity": "fuzzy"}, [5 / 7, 5 / 7]),
        ("hebb", {}, [3.03, 3.19]),
        ("hebb", {"balanced": True}, [3.03 / 3, 3.19 / 3]),
        ("pseudo-inverse", {}, [0.4847, 0.5153]),
        ("delta", {}, [0.4847, 0.5153]),
        ("pseudo-inverse", {"separate": True}, [0.4916, 0.5084]),
    ],
)
def test_worked_raw_scores(name, settings, expected):
    rule = build(name, **settings).fit(TRAIN, LABELS)
    assert rule.respond(QUERY)[0] == pytest.approx(expected, abs=1e-4)


def test_worked_templates():
    templates = build("decision-templates").fit(TRAIN, LABELS).templates_
    np.testing.assert_allclose(templates[:, ::2], [[0.7, 0.5333], [0.3333, 0.2333]], atol=1e-4)


def test_worked_bayes():
    fused = build("bayes").fit(TRAIN, LABELS).fuse(two_classes((0.55, 0.35), (0.9, 0.9)))
    np.testing.assert_allclose(fused.proba[0], [[0.4286, 0.5714], [0.8182, 0.1818]], atol=1e-4)


def test_the_knowledge_space_averages_where_a_cell_is_tied_or_unseen():
    rule = build("bks").fit(TRAIN, LABELS)
    queries = two_classes((0.55, 0.35), (0.2, 0.4), (0.3, np.nan))
    np.testing.assert_allclose(rule.fuse(queries).proba[0], [[0.45, 0.55], [0, 1], [0.3, 0.7]])
    assert rule.falls_back(queries).tolist() == [True, False, True]


def test_a_long_series_weighs_no_more_in_a_template_than_a_short_one():
    windows, y = two_classes(*[(0.9,)] * 3, (0.5,), (0.1,)), [0, 0, 0, 0, 1]
    series = np.array([0, 0, 0, 1, 2])
    single, multiple = (
        build(name).fit(windows, y, series=series).templates_[:, 0]
        for name in ("decision-templates", "multiple-templates")
    )
    assert single == pytest.approx([0.7, 0.1])
    assert multiple == pytest.approx([0.9, 0.5, 0.1])


@pytest.mark.parametrize("name", ["decision-templates", "multiple-templates", "bayes"])
@given(seed=seeds)
def test_a_silent_member_is_as_if_it_had_never_been_there(name, seed):
    rng = np.random.default_rng(seed)
    (train, y), (test, _) = (noisy_members(rng, n_samples=30) for _ in range(2))
    without = build(name).fit(train.only([0, 2]), y).fuse(test.only([0, 2]))
    test.proba[1] = np.nan
    silent = build(name).fit(train, y).fuse(Profiles.of(test.proba))
    np.testing.assert_allclose(silent.proba, without.proba)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("decision-templates", NearestCentroid()), ("multiple-templates", KNeighborsClassifier(1))],
)
def test_templates_decide_as_the_nearest_centroid_or_neighbour(name, oracle, rng):
    (train, y), (test, _) = (noisy_members(rng, skill=0.5) for _ in range(2))
    expected = oracle.fit(flat(train), y).predict(flat(test))
    np.testing.assert_array_equal(build(name).fit(train, y).predict(test), expected)


def test_bayes_is_scikit_learns_categorical_naive_bayes(rng):
    (train, y), (test, _) = (noisy_members(rng, 4, skill=1) for _ in range(2))
    y[:30] = 0
    oracle = CategoricalNB(alpha=1, min_categories=4).fit(train.votes.T, y)
    fused = build("bayes").fit(train, y).predict_proba(test)
    np.testing.assert_allclose(fused, oracle.predict_proba(test.votes.T))


def test_the_pseudo_inverse_is_least_squares(rng):
    (train, y), (test, _) = (noisy_members(rng) for _ in range(2))
    expected = LinearRegression().fit(flat(train), np.eye(3)[y]).predict(flat(test))
    np.testing.assert_allclose(build("pseudo-inverse").fit(train, y).respond(test), expected)


@given(seed=seeds, steps=st.integers(1, 60))
def test_the_delta_memory_is_where_its_steps_lead(seed, steps):
    train, y = noisy_members(np.random.default_rng(seed), n_samples=12)
    x, weights = flat(train), np.zeros((9, 3))
    for _ in range(steps):
        weights += x.T @ (np.eye(3)[y] - x @ weights) / 12 / 3
    learned = build("delta", steps=steps).fit(train, y).weights_
    np.testing.assert_allclose(learned, weights, atol=1e-9)
