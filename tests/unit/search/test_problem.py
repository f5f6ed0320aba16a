"""The solver, on a problem that is defined here as a newcomer would define one."""

import doctest

import numpy as np
import pytest

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.search import selector
from paretofuse.search.problem import Genome, SearchProblem, solve
from paretofuse.store import codec

PRICES, GAINS = np.array([1, 2, 4, 4]), np.array([0.125, 0.0625, 0.5, 0.25])
NSGA2 = ALGORITHMS.parse({"algorithm": "nsga2", "generations": 5}).evolution(seed=0)


class Sensors(SearchProblem):
    title, cost_name = "Sensor selection", "Price"

    def __init__(self, most=None):
        super().__init__(Genome(len(PRICES), max_set_bits=most), max_cost=PRICES.sum())

    def evaluate(self, solutions):
        return solutions @ GAINS

    def costs(self, solutions):
        return solutions @ PRICES


@pytest.mark.parametrize("evolution", [None, NSGA2], ids=["enumerated", "evolved"])
@pytest.mark.parametrize(("most", "costs"), [(None, [1, 3, 4, 5, 7, 8, 9, 11]), (1, [1, 4])])
def test_the_front_has_each_cost_that_buys_a_better_score(evolution, most, costs):
    front = solve(Sensors(most), evolution)
    assert front.costs.tolist() == costs
    assert front.scores.tolist() == (front.solutions @ GAINS).tolist()
    assert len(front.history) == (5 if evolution else 0)


def test_a_stored_front_keeps_the_names_of_its_objectives():
    front = codec.decode(codec.encode(solve(Sensors(), None)))
    names = front.title, front.cost_name, front.score_name
    assert names == ("Sensor selection", "Price", "Inner score")


@pytest.mark.parametrize(("budget", "kept"), [(0, [0]), (4, [2]), (6, [0, 2]), (99, [0, 1, 2, 3])])
def test_a_budget_chooses_the_best_point_within_it_or_else_the_cheapest(budget, kept):
    front = solve(Sensors(), None).within(budget)
    assert np.flatnonzero(front.chosen).tolist() == kept
    assert (front.best.cost, front.best.score) == (PRICES[kept].sum(), GAINS[kept].sum())


def test_the_examples_in_the_selectors_docstrings_run():
    failed, attempted = doctest.testmod(selector)
    assert failed == 0 < attempted
