"""Choosing which members to fuse: the best score for the fewest of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paretofuse.values import Bools, Floats, Front

MASKS_PER_PASS = 256


def select_team(
    scores_of: Callable[[Bools], Floats], n_members: int, search: dict[str, Any] | None
) -> Front:
    """`scores_of` gives (masks, 1 + parts): the score, then the score without each inner part.

    Those let a sweep score the choice itself, on a part that it did not rest on.
    """
    tried: list[Bools] = []
    found: list[Floats] = []

    def fan_out(batches: list[Bools]) -> list[Floats]:
        tried.extend(batches)
        found.extend(scores := [scores_of(batch) for batch in batches])
        return [each[:, 0] for each in scores]

    if search is None:
        every = (np.arange(1, 2**n_members)[:, None] >> np.arange(n_members) & 1).astype(bool)
        fan_out(np.array_split(every, -(-len(every) // MASKS_PER_PASS)))
    history = _evolve(fan_out, n_members, **search) if search else []

    masks, scores = np.vstack(tried), np.vstack(found)
    ranked = np.lexsort((-scores[:, 0], masks.sum(axis=1)))  # a tie goes to the smaller team
    masks, scores = masks[ranked], scores[ranked]
    front = np.diff(np.maximum.accumulate(scores[:, 0]), prepend=-1) > 0
    # Among equals of one size the order above has seen every part, so it must not decide here.
    blind = np.lexsort((ranked, masks.sum(axis=1)))
    rehearsed = masks[blind][scores[blind, 1:].argmax(axis=0)]
    return Front(masks[front], masks[front].sum(axis=1), scores[front, 0], history, rehearsed)


def _evolve(
    fan_out: Any, n_members: int, algorithm: str, arguments: dict[str, Any], **budget: int
) -> list[dict[str, Any]]:
    from paretofuse.evolution.catalog import ALGORITHMS  # trying every subset needs no pymoo
    from paretofuse.search.problems import select_features

    searcher = ALGORITHMS.build(algorithm, arguments)
    return select_features(
        searcher, fan_out, n_features=n_members, n_training_rows=1, **budget
    ).history
