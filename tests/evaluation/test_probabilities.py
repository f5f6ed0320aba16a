import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from paretofuse.evaluation.probabilities import calibration_error, judge
from paretofuse.evaluation.scores import paired_difference, summarise


def test_auc_precision_and_recall_are_scikit_learns(rng):
    truth = rng.integers(3, size=200)
    counts = rng.multinomial(4, [1 / 3] * 3, 200) + np.eye(3)[truth]  # with many ties
    proba = counts / 5
    assert judge(truth, proba)["auc"] == pytest.approx(
        roc_auc_score(truth, proba, multi_class="ovr")
    )
    scores = summarise(truth, proba.argmax(axis=1), None, 3)
    expected = precision_recall_fscore_support(truth, proba.argmax(axis=1))[:2]
    np.testing.assert_allclose([scores["precision"], scores["recall"]], expected)
    assert judge(np.zeros(200, int), proba)["auc"] is None


def test_the_calibration_error_of_a_worked_case():
    proba = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    truth = np.array([0, 0, 0, 1, 1, 1, 1, 0])
    assert calibration_error(truth, proba) == pytest.approx((0.2 + 0.1) / 2)


def test_pairing_finds_a_small_steady_gain_among_very_different_speakers(rng):
    groups, truth = np.arange(1200) // 200, np.arange(1200) % 2
    luck = rng.random(1200) - np.linspace(0.3, 0.9, 6)[groups]
    first, second = (np.where(luck < edge, truth, 1 - truth) for edge in (0, 0.05))
    gain, (low, high) = paired_difference(truth, first, second, groups, "accuracy")
    assert gain == pytest.approx(np.mean(second == truth) - np.mean(first == truth))
    by_speaker = ((each == truth).reshape(6, -1).mean(axis=1) for each in (second, first))
    np.testing.assert_allclose([low, high], ttest_rel(*by_speaker).confidence_interval())
    assert low > 0
    assert summarise(truth, second, groups, 2)["accuracy_interval"][0] < np.mean(first == truth)
