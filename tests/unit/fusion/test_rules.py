"""The contract of every rule, then worked values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from paretofuse.fusion.catalog import RULES
from paretofuse.testing.contracts import RuleContract, noisy_members
from paretofuse.values import Profiles
from tests.support import classification
from tests.unit.fusion.members import build

FIXED = [name for name in RULES.names() if not RULES[name].trained]
WORKED = Profiles.of(np.array([[[0.6, 0.3, 0.1]], [[0.5, 0.1, 0.4]], [[0.05, 0.6, 0.35]]]))


class TestRules(RuleContract):
    @pytest.fixture(params=RULES.names())
    def settings(self, request):
        return RULES.parse({"rule": request.param})

    def test_it_is_a_scikit_learn_classifier(self, rule):
        x, y = classification()
        names, members = np.array([*"abc"])[y], [("lr", LogisticRegression()), ("nb", GaussianNB())]
        stack = StackingClassifier(members, clone(rule), cv=3).fit(x[:100], names[:100])
        assert stack.score(x[100:], names[100:]) > 0.6
        rule, flat = stack.final_estimator_, stack.transform(x)
        np.testing.assert_array_equal(
            rule.predict_proba(flat.reshape(-1, 2, 3)), stack.predict_proba(x)
        )
        for wrong, message in (x, "probabilities, which sum to 1"), (flat[:, :3], "but fit had 2"):
            with pytest.raises(ValueError, match=message):
                rule.predict(wrong)


@pytest.mark.parametrize("name", sorted({*RULES.names()} - {*FIXED, "bks"}))
def test_a_trained_rule_gives_nothing_to_a_class_that_training_lacked(name, rng):
    profiles, y = noisy_members(rng)
    assert not build(name).fit(profiles.take(y != 1), y[y != 1]).fuse(profiles).proba[..., 1].any()


@pytest.mark.parametrize("name", ["svm", "mlp", "rbf", "bayes", "bks", "pseudo-inverse"])
def test_a_trained_rule_corrects_members_that_always_name_the_next_class(name, rng):
    (train, y), (test, _) = (noisy_members(rng, skill=100, shift=1) for _ in range(2))
    assert (build(name).fit(train, y).fuse(test).votes == y).all()
    assert not (build("average").fuse(test).votes == y).any()


@pytest.mark.parametrize("name", FIXED)
@given(seed=st.integers(0, 1000), order=st.permutations(range(3)))
def test_member_order_does_not_change_a_fixed_rule(name, seed, order):
    profiles, _ = noisy_members(np.random.default_rng(seed), n_samples=9)
    shuffled = Profiles.of(profiles.proba[list(order)])
    np.testing.assert_allclose(build(name).fuse(shuffled).proba, build(name).fuse(profiles).proba)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("average", [0.3833, 0.3333, 0.2833]),
        ("product", [0.3191, 0.3830, 0.2979]),
        ("vote", [2 / 3, 1 / 3, 0]),
        ("median", [0.4348, 0.2609, 0.3043]),
        ("min", [0.2, 0.4, 0.4]),
        ("max", [0.375, 0.375, 0.25]),
        ("probabilistic", [0.4001, 0.3705, 0.2294]),
    ],
)
def test_worked_values(name, expected):
    assert build(name).fuse(WORKED).proba[0, 0] == pytest.approx(expected, abs=1e-3)


def test_the_probabilistic_rule_divides_out_the_training_prior():
    rule = build("probabilistic")
    rule.expect(np.array([50, 30, 20]))
    assert rule.fuse(WORKED).proba[0, 0] == pytest.approx([0.0985, 0.3770, 0.5245], abs=1e-3)
    np.testing.assert_allclose(rule.fuse(WORKED.only([1])).proba, WORKED.proba[[1]])


def test_the_product_with_a_prior_is_naive_bayes_on_all_the_features():
    x, y = classification()
    x, y = x[(y > 0) | (np.arange(150) < 40), :3], y[(y > 0) | (np.arange(150) < 40)]
    each = np.stack([GaussianNB().fit(c, y).predict_proba(c) for c in x.T[..., None]], axis=1)
    fused = build("product", prior="training").fit(each, y).predict_proba(each)
    np.testing.assert_allclose(fused, GaussianNB().fit(x, y).predict_proba(x), atol=1e-6)


def test_the_product_stays_in_logs_where_it_has_them():
    for scale, expected in (1, [0.2689, 0.7311]), (500, [0, 1]):
        logs = log_softmax(scale * np.array([[[-100.0, -102]], [[-53, -50]]]), axis=2)
        fused = build("product").fuse(Profiles.of(np.exp(logs), logs))
        assert fused.proba[0, 0] == pytest.approx(expected, abs=1e-4)


def test_a_tied_vote_goes_to_the_higher_average():
    assert build("vote").fuse(Profiles.of(np.array([[[0.6, 0.4]], [[0.1, 0.9]]]))).votes == 1


def test_one_members_zero_does_not_silence_the_product():
    profiles = Profiles.of(np.array([[[1.0, 0.0]], [[0.0, 1.0]], [[0.2, 0.8]]]))
    assert build("product").fuse(profiles).proba[0, 0] == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_svm_decides_as_scikit_learns(n_classes, rng):
    (train, y), (test, _) = (noisy_members(rng, n_classes, skill=0.8) for _ in range(2))
    y[:20] = 0  # unequal classes, so that their weights matter
    svc = SVC(class_weight="balanced", break_ties=True).fit(np.hstack(list(train.proba)), y)
    fused = build("svm").fit(train, y).fuse(test)
    np.testing.assert_array_equal(fused.votes[0], svc.predict(np.hstack(list(test.proba))))


def test_the_svm_is_unsure_when_its_members_know_nothing(rng):
    (train, y), (test, _) = (noisy_members(rng, skill=0, n_samples=300) for _ in range(2))
    assert build("svm").fit(train, y).fuse(test).proba.max() < 0.5


def test_the_svm_averages_where_members_are_missing_in_a_way_that_it_never_saw(rng):
    (train, y), (test, _) = (noisy_members(rng, skill=100, shift=1) for _ in range(2))
    train.proba[0, :40] = test.proba[0, :60] = test.proba[1, 60:] = np.nan
    fused = build("svm").fit(Profiles.of(train.proba), y).fuse(Profiles.of(test.proba))
    assert (fused.votes[0, :60] == y[:60]).all()
    np.testing.assert_allclose(fused.proba[0, 60:], np.nanmean(test.proba[:, 60:], axis=0))
