"""Choosing which members to fuse: the best score for the lowest cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paretofuse.errors import InputError
from paretofuse.values import Bools, Floats, Front, Ints

MASKS_PER_PASS = 256


def select_team(
    scores_of: Callable[[Bools], Floats],
    n_members: int,
    search: dict[str, Any] | None,
    costs_of: Callable[[Bools], Ints] = lambda masks: masks.sum(axis=1),
    budget: float | None = None,
) -> Front:
    """`scores_of` gives (masks, 1 + parts): the score, then the score without each inner part.

    Those let a sweep score the choice itself, on a part that it did not rest on.
    """
    tried: list[Bools] = []
    found: list[Floats] = []

    def try_teams(masks: Bools) -> Floats:
        passes = [masks[at : at + MASKS_PER_PASS] for at in range(0, len(masks), MASKS_PER_PASS)]
        tried.extend(passes)
        found.extend(scores := [*map(scores_of, passes)])
        return np.concatenate([np.empty(0), *(each[:, 0] for each in scores)])

    if search is None:
        try_teams((np.arange(1, 2**n_members)[:, None] >> np.arange(n_members) & 1).astype(bool))
    elif budget is not None:  # the cheapest team is a single member, which evolution may miss
        try_teams(np.eye(n_members, dtype=bool))
    history = _evolve(try_teams, n_members, **search) if search else []

    masks, scores = np.vstack(tried), np.vstack(found)
    costs = costs_of(masks)
    if budget is not None and costs.min() > budget:
        raise InputError(f"the cheapest member costs {costs.min()}. Raise fusion.budget.")
    ranked = np.lexsort((-scores[:, 0], costs))  # a tie goes to the cheaper team
    ranked = ranked[costs[ranked] <= (budget or np.inf)]
    masks, scores, costs = masks[ranked], scores[ranked], costs[ranked]
    front = np.diff(np.maximum.accumulate(scores[:, 0]), prepend=-1) > 0
    # Among equals of one cost the order above has seen every part, so it must not decide here.
    blind = np.lexsort((ranked, costs))
    rehearsed = masks[blind][scores[blind, 1:].argmax(axis=0)]
    return Front(masks[front], costs[front], scores[front, 0], history, rehearsed)


def _evolve(
    try_teams: Any, n_members: int, algorithm: str, arguments: dict[str, Any], **budget: int
) -> list[dict[str, Any]]:
    from paretofuse.evolution.catalog import ALGORITHMS  # trying every subset needs no pymoo
    from paretofuse.search.problems import select_features

    searcher = ALGORITHMS.build(algorithm, arguments)
    return select_features(searcher, try_teams, n_features=n_members, **budget).history
