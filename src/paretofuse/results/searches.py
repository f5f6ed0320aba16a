"""A run's searches, each with its front in every fold."""

from typing import Any, NamedTuple

import numpy as np

from paretofuse.engine.graph import Loader
from paretofuse.pipeline.plan import Plan
from paretofuse.values import Front


class Search(NamedTuple):
    """One search of a run. Its fronts carry its name and those of its objectives."""

    kind: str  # its key in the plan, such as "selection", "design" or "members"
    member: str  # empty for a search over the whole ensemble
    final: Front  # the deployable model's
    by_fold: dict[str, Front]  # the outer folds'

    @property
    def title(self) -> str:
        return f"{self.final.title} for {self.member}" if self.member else self.final.title

    @property
    def fronts(self) -> dict[str, Front]:
        return {"final model": self.final} | self.by_fold

    @property
    def others(self) -> list[Front]:
        return list(self.by_fold.values())

    def file_name(self, what: str) -> str:
        return "-".join(filter(None, (what, self.kind, self.member)))


def searches_of(plan: Plan, value: Loader) -> list[Search]:
    """Return each search of the final model, with the same search's fronts in the outer folds."""
    planned = {
        fold: {(kind, member): ref for member, own in members.items() for kind, ref in own.items()}
        for fold, members in plan.outputs.searches.items()
    }
    for fold, ref in plan.outputs.selections.items():
        planned[fold]["members", ""] = ref
    final = planned.pop(plan.layout.final.name)
    return [
        Search(*key, value(ref), {f: value(own[key]) for f, own in planned.items() if key in own})
        for key, ref in final.items()
    ]


def describe_front(front: Front) -> dict[str, Any]:
    """Return a front as summary.json has it."""
    return {
        "sizes": front.costs.tolist(),
        "inner_scores": np.round(front.scores, 6).tolist(),
        "history": front.history,
    }
