"""Sharing a training set between members and fuser, repeats, and groups as units."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.evaluation.folds import achieved_overlap, partition, share_out, with_overlap
from paretofuse.evaluation.scores import pooled_by_unit
from paretofuse.values import NO_LABEL, Profiles, Split


@pytest.mark.parametrize(
    ("overlap", "members", "fuser"),
    [(0, [0, 1, 2], [3, 4, 5]), (0.5, [0, 1, 2, 3], [2, 3, 4, 5]), (1, range(6), range(6))],
)
def test_six_animals_are_shared_out(overlap, members, fuser):
    assert [list(each) for each in share_out(np.arange(6), overlap)] == [[*members], [*fuser]]


@given(st.integers(2, 12), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_both_sets_hold_whole_training_groups_of_every_class(animals, overlap, mixed, seed):
    groups = np.repeat(np.arange(3 * animals + 1), 3)
    labels = (np.arange(len(groups)) if mixed else groups) % 3
    rows = np.arange(len(groups))
    split = with_overlap(Split(rows[3:], rows[:3]), labels, groups, overlap, seed)
    assert len(split.train) == len(split.fuser_train)
    for own in split.train, split.fuser_train:
        assert set(np.bincount(groups[own])) == {0, 3}
        assert set(labels[own]) == {0, 1, 2}
        assert not set(own) & set(split.test)
    size = len(split.train) / (3 if mixed else 9)
    assert abs(achieved_overlap(split, groups) - overlap) <= 0.5 / size + 1e-9


@pytest.mark.parametrize("grouped", [False, True])
def test_each_repeat_has_other_folds(grouped):
    rows = np.arange(120)
    found = [partition(rows % 2, rows // 6 if grouped else None, 4, n) for n in range(3)]
    assert len({(parts == parts[0]).tobytes() for parts in found}) == 3


def test_a_group_gets_the_mean_of_the_answers_that_it_has():
    first = np.array([0.9, np.nan, 0.3, np.nan, 0.45])
    answers = Profiles.of(np.stack([first, 1 - first], axis=1)[None])
    pooled, counted = pooled_by_unit(answers, np.array([7, 2, 7, 7, 7]))
    np.testing.assert_allclose(pooled.proba[0, :, 0], [0.55, np.nan, 0.55, 0.55, 0.55])
    assert pooled.votes[0, counted].tolist() == [NO_LABEL, 0]
