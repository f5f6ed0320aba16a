"""Each algorithm's own rules, against values that were worked out by hand."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from scipy.spatial.distance import cdist

from paretofuse.evolution import selfcga
from paretofuse.evolution.algorithms import representatives, strengths_and_fitness
from paretofuse.evolution.operators import (
    choose_parents,
    crowded_order,
    front_numbers,
    roulette,
    tournament,
)
from paretofuse.evolution.selfcomoga import criteria, reallocate
from tests.unit.evolution.test_algorithms import WORKED, search

FRONT = WORKED[:4]


def test_fronts_crowding_and_crowded_order():
    assert front_numbers(WORKED).tolist() == [0, 0, 0, 0, 1, 2]
    assert calc_crowding_distance(FRONT).tolist() == [np.inf, 0.75, 0.625, np.inf]
    assert crowded_order(WORKED).tolist() == [0, 3, 1, 2, 4, 5]


def test_vega_with_tournaments_of_everyone_picks_each_objectives_best_for_half(rng):
    parents = choose_parents(WORKED, 20, tournament(6), rng)
    assert np.bincount(parents).tolist() == [10, 0, 0, 10]
    assert len(set(parents[:10])) == 2  # shuffled, so that the two kinds mate


def test_roulette_weighs_by_the_distance_from_the_worst(rng):
    drawn = roulette(np.array([1.0, 3.0, 4.0]), 4000, rng)
    assert np.bincount(drawn, minlength=3) / 4000 == pytest.approx([0.75, 0.25, 0], abs=0.02)


def test_vega_on_one_objective_is_the_plain_genetic_algorithm():
    def twice_the_same(bits):
        return np.tile(1 - bits.mean(axis=1, keepdims=True), 2)

    for name in "vega", "ga":
        asked = search(name, twice_the_same)[1]
        assert asked[-1].mean() > 0.8 > 0.6 > asked[0].mean()


def test_the_single_objective_baseline_returns_only_the_best_score():
    outcome, _ = search("ga")
    assert len(set(map(tuple, outcome.objectives))) == 1
    assert outcome.objectives[0, 0] < 0.01


def test_speas_strengths_and_fitness():
    strengths, fitness = strengths_and_fitness(FRONT, WORKED)
    assert 7 * strengths == pytest.approx([2, 3, 2, 2])
    assert 7 * fitness == pytest.approx([9, 10, 9, 9, 10, 16])


def test_speas_clustering_keeps_the_central_points():
    archive = np.array([(0, 10), (1, 8), (2, 7), (6, 3), (8, 2), (10, 0)], float)
    assert archive[representatives(archive, 2)].tolist() == [[1, 8], [8, 2]]


@given(st.integers(0, 1000), st.integers(1, 6))
def test_speas_clustering_is_merging_the_closest_pair_again_and_again(seed, capacity):
    points = np.random.default_rng(seed).random((12, 2)) * (1, 50)
    scaled = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    distances, clusters = cdist(scaled, scaled), [[place] for place in range(12)]
    while len(clusters) > capacity:
        a, b = min(combinations(clusters, 2), key=lambda pair: distances[np.ix_(*pair)].mean())
        clusters = [c for c in clusters if c not in (a, b)] + [sorted(a + b)]
    expected = [c[distances[np.ix_(c, c)].sum(axis=1).argmin()] for c in clusters]
    assert representatives(points, capacity).tolist() == sorted(expected)


def test_selfcomogas_criteria():
    assert criteria(FRONT, FRONT, FRONT) == pytest.approx((1, 0.8162, 0), abs=1e-3)
    assert criteria(FRONT[:2], FRONT, at_start=WORKED[[0, 4]]) == (0.5, 0, 0.5)


def test_an_island_that_always_loses_shrinks_to_the_social_card():
    sizes, seen = [20, 20, 20], [20]
    for _ in range(6):
        sizes = reallocate(sizes, np.array([0.1, 0.9, 0.2]), penalty=0.2, smallest=6)
        seen.append(sizes[0])
    assert seen == [20, 16, 12, 9, 7, 6, 6]
    assert sizes == [6, 48, 6]
    assert reallocate([20, 20, 20], np.array([0.5, 0.5, 0.1]), 0.2, 6) == [20, 20, 20]


@pytest.mark.parametrize(("population", "card"), [(60, 6), (13, 4)])
def test_selfcomoga_records_sizes_that_keep_their_sum_and_change_only_between_periods(
    population, card
):
    history = search("selfcomoga", population=population)[0].history
    sizes = np.array([list(entry["islands"].values()) for entry in history])
    assert (sizes.sum(axis=1) == population).all()
    assert sizes.min() >= card
    ends = [number for number, entry in enumerate(history, start=1) if "criteria" in entry]
    assert ends == [5, 10, 15, 20, 25, 30]
    changes = np.flatnonzero(np.diff(sizes, axis=0).any(axis=1)) + 2
    assert set() < set(changes) <= set(ends)


def test_selfcgas_reward():
    assert selfcga.reward(np.full(3, 1 / 3), 0, generations=50) == pytest.approx([0.36, 0.32, 0.32])


def test_selfcga_rewards_the_operator_with_the_best_children_and_never_an_unused_one(rng):
    mix = selfcga.OperatorMix()
    assert mix.probabilities["crossover"] == pytest.approx([0.1, 0.225, 0.225, 0.225, 0.225])
    mix.probabilities["mutation"] = np.array([0.5, 0, 0.5])
    children = mix.breed(np.zeros((9, 300), bool), np.zeros((9, 1)), 200, rng)
    mix.learn(-children.sum(axis=1), generations=10)  # only mutation can set a bit here
    assert mix.probabilities["mutation"].argsort().tolist() == [1, 0, 2]


def test_selfcga_can_be_switched_on_for_single_islands():
    plain, one, every = (
        search("selfcomoga", generations=2, selfcga=switch)[1][1]
        for switch in (False, ["spea"], True)
    )
    np.testing.assert_array_equal(plain[:40], one[:40])
    np.testing.assert_array_equal(every[40:], one[40:])
    assert not np.array_equal(plain[40:], one[40:])
