"""The contract of every search algorithm, and the parts that they share."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pymoo.indicators.hv import HV
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.evolution.encoding import bits_for, decode_integer, decode_integers
from paretofuse.evolution.loop import evolve
from paretofuse.evolution.operators import BitStrings
from paretofuse.values.fronts import undominated

WORKED = np.array([(1, 5), (2, 3), (4, 2), (5, 1), (3, 4), (5, 5)], float)
BEST_HYPERVOLUME = 0.8511


def heavy_bits(bits):
    """The true front keeps the k heaviest of 30 bits."""
    return np.column_stack([1 - bits @ np.arange(1, 31) / 465, bits.mean(axis=1)])


def search(name, objectives=heavy_bits, n_bits=30, generations=30, seed=0, **settings):
    algorithm = ALGORITHMS.parse({"algorithm": name} | settings).build()
    asked = []

    def record(bits):
        asked.append(bits.copy())
        return objectives(bits)

    problem = BitStrings(n_bits, are_masks=True)
    return evolve(algorithm, problem, record, generations=generations, seed=seed), asked


VARIANTS = {name: {"name": name} for name in ALGORITHMS.names()}
VARIANTS |= {
    f"{name} with SelfCGA": {"name": name, "selfcga": True}
    for name in ("nsga2", "spea", "vega", "selfcomoga", "ga")
}
VARIANTS["vega by roulette"] = {"name": "vega", "selection": "roulette"}


@pytest.fixture(params=VARIANTS)
def run(request):
    return partial(search, **VARIANTS[request.param])


def test_an_algorithm_spends_exactly_its_budget_and_returns_the_front_of_all_it_saw(run):
    outcome, asked = run(population=25, generations=12)
    assert [len(bits) for bits in asked] == [25] * 12
    seen = heavy_bits(np.vstack(asked))
    front = seen[NonDominatedSorting().do(seen, only_non_dominated_front=True)]
    if run.keywords["name"] == "ga":
        front = front[front[:, 0] == front[:, 0].min()]
    assert set(map(tuple, outcome.objectives)) == set(map(tuple, front))
    np.testing.assert_array_equal(outcome.objectives, heavy_bits(outcome.genomes))
    volumes = [entry["hypervolume"] for entry in outcome.history]
    assert volumes == sorted(volumes)
    assert volumes[-1] == pytest.approx(HV(ref_point=np.array([1.1, 1.1]))(seen))


def test_a_seed_decides_the_whole_search(run):
    first, again, other = (run(generations=8, seed=seed)[1] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("n_bits", [1, 2])
def test_a_tiny_space_neither_stalls_nor_gives_an_empty_mask(run, n_bits):
    def share(bits):
        return np.column_stack([1 - bits.mean(axis=1), bits.mean(axis=1)])

    _, asked = run(objectives=share, n_bits=n_bits, generations=12, population=12)
    assert len(asked) == 12
    assert np.vstack(asked).any(axis=1).all()


def test_first_masks_vary_in_size(run):
    sizes = run(generations=1)[1][0].sum(axis=1)
    assert sizes.min() < 6
    assert sizes.max() > 24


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
