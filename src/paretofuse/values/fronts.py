"""The outcome of a search."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from paretofuse.values.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Front:
    """A search's non-dominated solutions, cheapest first; the last one scores best."""

    solutions: NDArray[Any]  # masks of features or members, or (points, 2) hidden units and epochs
    sizes: Ints  # features or members kept, hidden units, or milliseconds
    scores: Floats  # on the inner splits that steered the search, so optimistic
    history: list[dict[str, Any]]  # an entry a generation
    rehearsed: Bools | None = None  # for each inner part, the mask that is chosen without it

    @property
    def chosen(self) -> NDArray[Any]:
        """The solution that is used: the one with the best score."""
        return self.solutions[-1]

    @property
    def costs(self) -> Ints:
        return self.sizes

    def within(self, budget: float) -> "Front":
        """Return the points that cost at most this much, or else the cheapest."""
        kept = slice(max(1, (self.sizes <= budget).sum()))
        return replace(
            self, solutions=self.solutions[kept], sizes=self.sizes[kept], scores=self.scores[kept]
        )
