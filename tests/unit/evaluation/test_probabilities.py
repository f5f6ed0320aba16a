import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from paretofuse.evaluation.scores import calibration_error, probability_scores, summarise


def test_auc_precision_and_recall_are_scikit_learns(rng):
    truth = rng.integers(3, size=200)
    counts = rng.multinomial(4, [1 / 3] * 3, 200) + np.eye(3)[truth]  # with many ties
    proba = counts / 5
    assert probability_scores(truth, proba)["auc"] == pytest.approx(
        roc_auc_score(truth, proba, multi_class="ovr")
    )
    scores = summarise(truth, proba.argmax(axis=1), None, 3)
    expected = precision_recall_fscore_support(truth, proba.argmax(axis=1))[:2]
    np.testing.assert_allclose([scores["precision"], scores["recall"]], expected)
    assert probability_scores(np.zeros(200, int), proba)["auc"] is None


def test_the_calibration_error_of_a_worked_case():
    proba = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    truth = np.array([0, 0, 0, 1, 1, 1, 1, 0])
    assert calibration_error(truth, proba) == pytest.approx((0.2 + 0.1) / 2)


def test_a_class_has_no_auc_from_models_that_never_saw_it():
    truth, proba = np.array([0, 1, 2]), np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.5, 0.5, 0]])
    found = probability_scores(truth, proba, trained=proba > 0)
    assert (found["auc_by_class"], found["auc"]) == ([1, 1, None], 1)
