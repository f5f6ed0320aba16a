"""Choosing which members to fuse."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from paretofuse.errors import InputError
from paretofuse.search.problem import Genome, SearchProblem
from paretofuse.values import Bools, Floats, Front, Ints
from paretofuse.values.fronts import front_indices

MASKS_PER_PASS = 256


class MemberSelection(SearchProblem):
    """The score of a fused subset of the members against its size, or the time that it takes.

    Parameters
    ----------
    n_members : the length of a mask.
    score_masks : gives (masks, 1 + inner splits): each mask's score, and then its score without
        each inner split. Those let a sweep score the choice on groups that had no say in it.
    milliseconds : gives each mask's time for one sample, if that is the cost.
    budget : the highest cost that the front may have.
    """

    title = "Member selection"

    def __init__(
        self,
        n_members: int,
        score_masks: Callable[[Bools], Floats],
        milliseconds: Callable[[Bools], Ints] | None = None,
        budget: float | None = None,
    ) -> None:
        super().__init__(Genome(n_members), max_cost=n_members)
        self.cost_name = "Milliseconds a sample" if milliseconds else "Members kept"
        self._score_masks, self._milliseconds, self._budget = score_masks, milliseconds, budget
        self._tried: list[Bools] = []
        self._scores: list[Floats] = []

    def evaluate(self, solutions: Bools) -> Floats:
        starts = range(0, len(solutions), MASKS_PER_PASS)
        batches = [self._score_masks(solutions[at : at + MASKS_PER_PASS]) for at in starts]
        self._tried.append(solutions)
        self._scores += batches
        return np.concatenate([np.empty(0), *(scores[:, 0] for scores in batches)])

    def costs(self, solutions: Bools) -> Ints:
        return (self._milliseconds or super().costs)(solutions)

    def objectives(self, solutions: Bools, scores: Floats) -> Floats:
        """Steer evolution by the share of members, whatever the cost is."""
        return np.column_stack([1 - scores, solutions.mean(axis=1)])

    def front(self, solutions: Bools, scores: Floats) -> Front:
        """Choose among all masks that were tried, since the fastest need not be a finalist."""
        masks, table = np.vstack(self._tried), np.vstack(self._scores)
        costs = self.costs(masks)
        if self._budget is not None and costs.min() > self._budget:
            raise InputError(f"the cheapest member costs {costs.min()}. Raise fusion.budget.")
        # A tie goes to the cheaper mask, and then to the earlier. Breaking it by the whole score
        # would give every inner split a say in the choice that is made without it.
        order = np.argsort(costs, kind="stable")
        order = order[costs[order] <= (self._budget or np.inf)]
        kept = order[front_indices(np.column_stack([-table[order, 0], costs[order]]))]
        inner_choices = masks[order[table[order, 1:].argmax(axis=0)]]
        return replace(self._as_front(masks[kept], table[kept, 0]), inner_choices=inner_choices)
