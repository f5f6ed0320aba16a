"""Choosing the features on which a wrapper classifier scores best."""

from collections.abc import Callable

from paretofuse.search.problem import Genome, SearchProblem
from paretofuse.values import Bools, Floats


class FeatureSelection(SearchProblem):
    """A wrapper's held-out score against the number of features kept.

    Parameters
    ----------
    n_features : the length of a mask.
    score_masks : gives each mask's score. It is usually a `racing.Race`, which sends the masks in
        batches to a `wrappers.subset_fitness`.
    """

    title, cost_name = "Feature selection", "Features kept"

    def __init__(self, n_features: int, score_masks: Callable[[Bools], Floats]) -> None:
        super().__init__(Genome(n_features), max_cost=n_features)
        self._score_masks = score_masks

    def evaluate(self, solutions: Bools) -> Floats:
        return self._score_masks(solutions)
