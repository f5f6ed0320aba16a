"""The outcome of a search: the best solution that it found at each cost."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from paretofuse.values.arrays import Bools, Floats, Ints


class Point(NamedTuple):
    """One solution of a front, with its two objectives."""

    solution: NDArray[Any]
    cost: int
    score: float


@dataclass(frozen=True)
class Front:
    """A Pareto front of score against cost. Both rise from each point to the next.

    Attributes
    ----------
    title : the name of the search, such as "Feature selection".
    cost_name, score_name : the names of its objectives, such as "Features kept" and "Inner score".
    solutions : a row for each point, such as a mask of features.
    costs, scores : each point's objectives. The search optimised these scores, so they are higher
        than new data will give.
    history : the hypervolume and the algorithm's notes for each generation, if it was evolved.
    inner_choices : for each inner split, the solution that is chosen without that split's test
        groups. Only some searches provide it.
    """

    title: str
    cost_name: str
    score_name: str
    solutions: NDArray[Any]
    costs: Ints
    scores: Floats
    history: list[dict[str, Any]] = field(default_factory=list)
    inner_choices: Bools | None = None

    @property
    def best(self) -> Point:
        """The point with the highest score."""
        return Point(self.solutions[-1], int(self.costs[-1]), float(self.scores[-1]))

    @property
    def chosen(self) -> NDArray[Any]:
        """The solution that a model uses, which is the best point's."""
        return self.best.solution

    def within(self, budget: float) -> Self:
        """Return the front of the points that cost at most `budget`, or else of the cheapest."""
        kept = slice(max(1, (self.costs <= budget).sum()))
        return replace(
            self, solutions=self.solutions[kept], costs=self.costs[kept], scores=self.scores[kept]
        )


def undominated(objectives: Floats) -> Bools:
    """Mark the rows of (points, 2) minimised objectives that no other row dominates."""
    distinct, place = np.unique(objectives, axis=0, return_inverse=True)
    best_so_far = np.minimum.accumulate(np.append(np.inf, distinct[:-1, 1]))
    return (distinct[:, 1] < best_so_far)[place]


def front_indices(objectives: Floats) -> Ints:
    """Return the undominated rows by rising second objective. Of equal rows, the first is taken."""
    first = np.unique(objectives[:, ::-1], axis=0, return_index=True)[1]
    return first[undominated(objectives[first])]
