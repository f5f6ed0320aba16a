"""Fuzzy labels, and the support vector machine that takes and gives them."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import expit
from sklearn.svm import SVC

from paretofuse.inputs.corpus import Votes
from paretofuse.learners.delta import DeltaNetwork
from paretofuse.learners.fuzzy_svm import FuzzySvm, fit_sigmoid
from paretofuse.learners.rbf import RbfNetwork
from tests.support import classification


def test_votes_become_shares_and_a_tie_goes_to_the_first_class():
    votes = Votes([Counter(a=9, b=4, c=2), Counter(c=1, b=1), Counter(c=2, rare=1)])
    assert votes.majority() == ["a", "b", "c"]
    shares = votes.memberships(votes.majority())
    np.testing.assert_allclose(shares, [[0.6, 0.2667, 0.1333], [0, 0.5, 0.5], [0, 0, 1]], atol=1e-4)


def test_the_worked_machine():
    x, wanted = np.array([[-2], [-1], [0.5], [1], [2]]), np.array([0, 0.2, 0.6, 0.8, 1])
    svm = FuzzySvm(kernel="linear").fit(x, wanted > 0.5, np.c_[1 - wanted, wanted])
    margins = svm.margins(x)[:, 1]
    np.testing.assert_allclose(margins, x[:, 0], atol=1e-3)
    hinges = wanted @ (1 - margins).clip(min=0) + (1 - wanted) @ (1 + margins).clip(min=0)
    assert 0.5 + hinges == pytest.approx(2.2, abs=1e-3)
    slope, shift = fit_sigmoid(margins, wanted)
    assert [slope, shift] == pytest.approx([1.510, -0.185], abs=1e-3)
    outputs = expit(slope * margins + shift)
    assert outputs == pytest.approx([0.039, 0.155, 0.639, 0.790, 0.945], abs=1e-3)


@pytest.mark.parametrize("most_rows", [0, 5000])
def test_crisp_labels_give_the_ordinary_machine(most_rows, monkeypatch):
    monkeypatch.setattr("paretofuse.learners.fuzzy_svm.MAX_ROWS_IN_A_KERNEL", most_rows)
    x, y = classification()
    expected = [SVC(gamma="auto").fit(x, y == c).decision_function(x) for c in range(3)]
    np.testing.assert_allclose(FuzzySvm().fit(x, y).margins(x).T, expected, atol=1e-6)


def test_the_sigmoid_is_fitted_on_groups_that_the_machine_has_not_seen(rng):
    groups = np.repeat(np.arange(30), 6)
    x, y = rng.normal(size=(30, 10))[groups] + rng.normal(0, 0.01, (180, 10)), groups % 2
    assert FuzzySvm().fit(x, y).predict_proba(x).max() > 0.99
    assert FuzzySvm().fit(x, y, groups=groups).predict_proba(x).max() < 0.9


@pytest.mark.parametrize("learner", [FuzzySvm(), RbfNetwork(), DeltaNetwork(epochs=30)])
def test_fuzzy_labels_come_back_as_fuzzy_outputs(learner, rng):
    x = rng.normal(size=(200, 2))
    shares = np.c_[expit(x[:, 0]), expit(-x[:, 0])]
    y = shares.argmax(axis=1)
    crisp, fuzzy = (
        abs(learner.fit(x, y, m).predict_proba(x) - shares).mean() for m in (None, shares)
    )
    assert fuzzy < crisp / 2
    with pytest.raises(ValueError, match=r"memberships must be \(200, 2\)"):
        learner.fit(x, y, shares[:, :1])
