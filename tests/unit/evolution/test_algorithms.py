"""The contract of every search algorithm, and the parts that they share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.search.network_design import bits_for, decode_integer, decode_integers
from paretofuse.testing import contracts
from paretofuse.values.fronts import undominated

WORKED = np.array([(1, 5), (2, 3), (4, 2), (5, 1), (3, 4), (5, 5)], float)
BEST_HYPERVOLUME = 0.8511


VARIANTS = {name: {"algorithm": name} for name in ALGORITHMS.names()}
VARIANTS |= {
    f"{name} with SelfCGA": {"algorithm": name, "selfcga": True}
    for name in ("nsga2", "spea", "vega", "selfcomoga", "ga")
}
VARIANTS["vega by roulette"] = {"algorithm": "vega", "selection": "roulette"}


def search(name, objectives=contracts.toy_objectives, seed=0, **settings):
    return contracts.run_algorithm(
        ALGORITHMS.parse({"algorithm": name} | settings), objectives, seed=seed
    )


class TestAlgorithms(contracts.AlgorithmContract):
    @pytest.fixture(params=VARIANTS)
    def settings(self, request):
        return ALGORITHMS.parse(VARIANTS[request.param])

    def test_first_masks_vary_in_size(self, settings):
        sizes = contracts.run_algorithm(settings, generations=1)[1][0].sum(axis=1)
        assert sizes.min() < 6
        assert sizes.max() > 24

    def test_only_the_plain_genetic_algorithm_has_one_objective(self, settings):
        assert getattr(settings.build(), "single_objective", False) == (settings.algorithm == "ga")


@pytest.mark.parametrize("selfcga", [False, True])
@pytest.mark.parametrize("name", ["nsga2", "spea", "selfcomoga"])
def test_the_known_front_is_nearly_reached(name, selfcga):
    assert 0.96 < share_of_the_known_front(name, selfcga=selfcga) < 1.001


@pytest.mark.parametrize("name", ["vega", "random"])
def test_without_elitism_it_is_not(name):
    assert 0.89 < share_of_the_known_front(name) < 0.95


def share_of_the_known_front(name, **settings):
    outcomes = [search(name, seed=seed, **settings)[0] for seed in range(10)]
    return (
        np.median([outcome.history[-1]["hypervolume"] for outcome in outcomes]) / BEST_HYPERVOLUME
    )


def test_the_worked_front():
    assert undominated(WORKED).tolist() == [True, True, True, True, False, False]


@given(arrays(int, st.tuples(st.integers(1, 25), st.just(2)), elements=st.integers(0, 5)))
def test_dominance_agrees_with_pymoo(points):
    expected = NonDominatedSorting().do(points.astype(float), only_non_dominated_front=True)
    assert np.flatnonzero(undominated(points)).tolist() == sorted(expected)


def test_gray_110_is_eight_in_two_to_twelve():
    assert decode_integer(np.array([[1, 1, 0]], bool), 2, 12) == 8


@given(st.integers(0, 50), st.integers(0, 200))
def test_every_integer_within_its_bounds_has_a_code(low, span):
    width = bits_for(low, low + span)
    codes = (np.arange(2**width)[:, None] >> np.arange(width)) % 2 == 1
    assert set(decode_integers(codes, [(low, low + span)])[:, 0]) == set(range(low, low + span + 1))
