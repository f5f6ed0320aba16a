"""A run's searches, each with its front in every fold."""

from typing import NamedTuple

from paretofuse.engine.graph import Loader
from paretofuse.pipeline.plan import Plan
from paretofuse.values import Front

NAMES = {
    "selection": ("Feature selection", "Features kept"),
    "design": ("Ensemble design", "Hidden units"),
}


class Search(NamedTuple):
    kind: str  # "selection" of a member's features, "design" of its networks, or "members"
    member: str
    title: str
    cost: str  # what the front's sizes count
    measure: str
    final: Front  # the deployable model's
    by_fold: dict[str, Front]  # the outer folds'

    @property
    def others(self) -> list[Front]:
        return list(self.by_fold.values())

    def file_name(self, what: str) -> str:
        return "-".join(filter(None, (what, self.kind, self.member)))


def searches_of(plan: Plan, value: Loader) -> list[Search]:
    tested = dict(plan.outputs.searches)
    teams = {fold: value(front) for fold, front in plan.outputs.selections.items()}
    final = tested.pop(plan.layout.final.name)
    searches = [
        Search(
            kind,
            member,
            f"{NAMES[kind][0]} for {member}",
            NAMES[kind][1],
            "Full model explained"
            if plan.experiment.team[member].select == "distil"
            else "Inner score",
            value(front),
            {
                name: value(own[member][kind])
                for name, own in tested.items()
                if kind in own.get(member, ())
            },
        )
        for member, fronts in final.items()
        for kind, front in fronts.items()
    ]
    if kept := teams.pop(plan.layout.final.name, None):
        timed = plan.experiment.fusion.cost == "milliseconds"
        cost = "Milliseconds a sample" if timed else "Members kept"
        searches.append(Search("members", "", "Member selection", cost, "Inner score", kept, teams))
    return searches
