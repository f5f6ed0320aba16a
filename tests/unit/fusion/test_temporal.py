"""The order of decision fusion and temporal fusion."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.fusion.catalog import FixedRule
from paretofuse.fusion.temporal import apply, line_up, over_time
from paretofuse.store import codec
from paretofuse.values import NO_LABEL, Profiles, Series, Timing
from tests.unit.fusion.members import build


def member(*samples):
    """Each sample is its windows' scores for class 0."""
    first = np.concatenate(samples)
    windows = Profiles.of(np.stack([first, 1 - first], axis=1)[None])
    series = Series(windows, np.array([len(sample) for sample in samples]))
    return replace(over_time(series, "average"), windows=series)


def fused(members, rule, per_window, time_rule="average"):
    timing = Timing(time_rule, per_window)
    return apply(build(rule), line_up(members, timing), timing)


@pytest.mark.parametrize(
    ("rule", "cdt", "ctd"), [("product", 0.6036, 0.5847), ("average", 0.5333, 0.5333)]
)
def test_worked_values(rule, cdt, ctd):
    members = [member([0.9, 0.6, 0.8]), member([0.2, 0.3, 0.4])]
    found = [fused(members, rule, per_window).proba[0, 0, 0] for per_window in (True, False)]
    assert found == pytest.approx([cdt, ctd], abs=1e-4)


@pytest.mark.parametrize("rule", ["average", "product"])
@given(lengths=st.lists(st.integers(1, 5), min_size=1, max_size=6), seed=st.integers(0, 99))
def test_one_associative_rule_gives_the_same_in_either_order(rule, lengths, seed):
    rng = np.random.default_rng(seed)
    members = [member(*(rng.uniform(0.2, 0.8, n) for n in lengths)) for _ in range(3)]
    cdt, ctd = (fused(members, rule, per_window, rule).proba for per_window in (True, False))
    np.testing.assert_allclose(cdt, ctd)


@pytest.mark.parametrize("rule", get_args(FixedRule))
def test_a_sample_is_fused_by_its_own_windows_and_with_none_gets_no_decision(rule):
    samples = [0.9, 0.4, 0.7], [np.nan], [0.2], [0.1, 0.6, 0.3]
    together = over_time(member(*samples).windows, rule)
    alone = [over_time(member(sample).windows, rule).proba[0, 0] for sample in samples]
    np.testing.assert_allclose(together.proba[0], alone)
    assert together.votes[0].tolist() == [0, NO_LABEL, 1, 1]


def test_members_on_other_clocks_are_aligned_by_relative_time():
    whole = Profiles.of(np.array([[[0.5, 0.5], [0.6, 0.4]]]))
    members = [member([0.1, 0.2, 0.3, 0.4], [np.nan]), member([0.7, 0.8], [0.9, 0.3]), whole]
    series = line_up(members, Timing(per_window=True))
    assert series.lengths.tolist() == [4, 2]
    expected = [
        [0.1, 0.2, 0.3, 0.4, np.nan, np.nan],
        [0.7, 0.7, 0.8, 0.8, 0.9, 0.3],
        [0.5, 0.5, 0.5, 0.5, 0.6, 0.6],
    ]
    np.testing.assert_allclose(series.profiles.proba[..., 0], expected)


def test_windows_follow_their_samples_through_joins_and_the_store():
    joined = Profiles.join([member([0.1, 0.2], [0.3]), member([0.4, 0.5, 0.6])], axis=1)
    taken = codec.decode(codec.encode(joined)).take(np.array([2, 0])).windows
    assert taken.lengths.tolist() == [3, 2]
    assert taken.profiles.proba[0, :, 0] == pytest.approx([0.4, 0.5, 0.6, 0.1, 0.2])
