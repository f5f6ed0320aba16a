import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from paretofuse.evaluation.folds import inner_splits
from paretofuse.evaluation.scores import summarise
from paretofuse.targets.metrics import UAR
from paretofuse.values import NO_LABEL

pairs = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=60)


@given(pairs, st.integers(2, 10), st.booleans())
def test_every_row_is_tested_once_and_no_group_is_on_both_sides(rows, n_splits, grouped):
    labels, groups = np.array(rows).T
    groups = groups if grouped else np.arange(len(rows))
    splits = inner_splits(np.arange(len(rows)), labels, groups if grouped else None, n_splits)
    n_groups = len(set(groups))
    assert len(splits) == (min(n_splits, n_groups) if n_groups > 1 else 0)
    for split in splits:
        assert not set(groups[split.train]) & set(groups[split.test])
        assert len(split.train) + len(split.test) == len(rows)
    if splits:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(rows)))


def test_groups_with_one_label_each_are_spread_by_class():
    groups = np.repeat(np.arange(12), 3)
    for split in inner_splits(np.arange(36), groups % 3, groups, 3):
        assert set(groups[split.test] % 3) == {0, 1, 2}


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(pairs)
def test_scores_are_scikit_learns(rows):
    truth, predicted = np.array(rows).T
    ours = summarise(truth, predicted, None, n_classes=8)
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert ours["uar"] == pytest.approx(metrics.balanced_accuracy_score(truth, predicted))
    assert ours["uar"] == pytest.approx(UAR.score(truth, predicted))
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    expected = metrics.confusion_matrix(truth, predicted, labels=range(8))
    np.testing.assert_array_equal(ours["confusion"], expected)


def test_always_answering_neutral_on_savees_class_sizes():
    truth = np.repeat(np.arange(7), [120, 60, 60, 60, 60, 60, 60])
    scores = summarise(truth, np.zeros(480, int), np.arange(480) % 4, n_classes=7)
    assert (scores["accuracy"], scores["uar"]) == pytest.approx((0.25, 0.1429), abs=1e-3)


def test_one_speaker_gives_no_interval_and_no_decision_is_an_error():
    scores = summarise(np.array([0, 1]), np.array([0, NO_LABEL]), np.zeros(2, int), n_classes=2)
    assert (scores["uar"], scores["undecided"], scores["uar_interval"]) == (0.5, 1, None)
