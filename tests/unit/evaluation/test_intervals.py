"""One interval serves scores and differences. `benchmarks/intervals.py` has the full simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_rel

from paretofuse.evaluation.intervals import score_interval
from paretofuse.evaluation.scores import paired_difference, summarise
from paretofuse.targets.metrics import ACCURACY, UAR

answers = st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=2, max_size=40)


def test_the_worked_interval_over_four_speakers():
    """The speakers' variance, 0.00208, is below that of 80 samples, 0.00284. The imagined speaker
    adds 0.00141, and t(4) a factor of 2.007. That leaves 26.67 samples, or 19.16 once inflated."""
    right = np.concatenate([np.arange(20) < hits for hits in (12, 14, 15, 11)])
    scores = summarise(np.ones(80, int), right.astype(int), np.repeat(np.arange(4), 20), 2)
    assert scores["accuracy_interval"] == [0.402, 0.85]
    assert [key for key in scores if "interval" in key] == ["uar_interval", "accuracy_interval"]


@pytest.mark.parametrize("n_right", [190, 199, 200])
def test_independent_samples_far_from_chance_get_the_exact_binomial_interval(n_right):
    truth = np.arange(200) % 2
    scores = summarise(truth, np.where(np.arange(200) < n_right, truth, 1 - truth), None, 2)
    assert scores["uar_interval"] == pytest.approx(
        binomtest(n_right, 200).proportion_ci(), abs=2e-3
    )


@pytest.mark.parametrize("n_groups", [3, 30, 30_000])
def test_a_perfect_score_leaves_room_for_errors(n_groups):
    truth = np.arange(4 * n_groups) % 2
    low, high = summarise(truth, truth, np.arange(len(truth)) // 4, 2)["uar_interval"]
    assert 0.3 < low <= 0.999
    assert high == 1


@pytest.mark.parametrize("n_groups", [3, 5, 10, 30])
@pytest.mark.parametrize("accuracy", [0.5, 0.98])
def test_it_covers_the_true_score_of_speakers_who_differ(n_groups, accuracy, rng):
    counts = np.full((n_groups, 2), 25)
    speakers = rng.beta(6 * accuracy, 6 * (1 - accuracy), (300, n_groups, 1))
    low, high = np.transpose(
        [score_interval(rng.binomial(counts, s), counts, UAR) for s in speakers]
    )
    assert np.mean((low <= accuracy) & (accuracy <= high)) >= 0.93
    assert np.mean(high - low) < 1.5 / np.sqrt(n_groups)


def test_pairing_finds_a_steady_gain_among_very_different_speakers(rng):
    groups, truth = np.arange(2400) // 200, np.arange(2400) % 2
    luck = rng.random(2400) - np.linspace(0.3, 0.9, 12)[groups]
    first, second = (np.where(luck < edge, truth, 1 - truth) for edge in (0, 0.05))
    gain, (low, high) = paired_difference(truth, first, second, groups, ACCURACY)
    assert gain == pytest.approx(np.mean(second == truth) - np.mean(first == truth))
    by_speaker = ((each == truth).reshape(12, -1).mean(axis=1) for each in (second, first))
    t_low, t_high = ttest_rel(*by_speaker).confidence_interval()
    assert 0 < low < t_low < t_high < high
    assert summarise(truth, second, groups, 2)["accuracy_interval"][0] < np.mean(first == truth)


def test_a_few_lucky_answers_are_not_a_proven_gain():
    groups, truth = np.arange(240) // 24, np.arange(240) % 2
    first = np.where(np.arange(240) % 60 == 0, 1 - truth, truth)
    gain, (low, _) = paired_difference(truth, first, truth, groups, UAR)
    assert low < 0 < gain


@given(answers, st.sampled_from([UAR, ACCURACY]))
def test_it_holds_the_estimate_and_mirrors_when_the_systems_swap(rows, metric):
    truth, first, second, groups = np.array([*rows, (0, 0, 1, 4)]).T
    scores = summarise(truth, first, groups, 4)
    low, high = scores[f"{metric.name}_interval"]
    assert 0 <= low <= scores[metric.name] <= high <= 1
    gain, (low, high) = paired_difference(truth, first, second, groups, metric)
    assert -1 <= low <= gain <= high <= 1
    swapped = paired_difference(truth, second, first, groups, metric)[1]
    assert swapped == pytest.approx([-high, -low], abs=1.1e-3)


def test_repeating_the_same_answers_adds_no_evidence(rng):
    truth, first, second = rng.integers(2, size=(3, 60))
    once = truth, first, second, np.arange(60)
    thrice = [np.tile(each, 3) for each in once]
    assert paired_difference(*thrice, UAR, 3)[1] == paired_difference(*once, UAR)[1]
    assert (
        summarise(thrice[0], thrice[1], thrice[3], 2, n_repeats=3)["uar_interval"]
        == summarise(truth, first, None, 2)["uar_interval"]
    )
