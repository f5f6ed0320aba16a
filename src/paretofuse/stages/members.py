"""Stages that fit a member on a fold, and on each of its inner splits."""

from dataclasses import dataclass
from typing import Any

from paretofuse.learners.catalog import LEARNERS
from paretofuse.model.member import learner_input, member_profiles
from paretofuse.stages.splits import chosen_columns, training_rows
from paretofuse.values import (
    Dataset,
    Fitted,
    Fold,
    Front,
    Member,
    Profiles,
    Reducer,
    Reduction,
    Split,
    Tested,
)


def fit_member(fold: Fold, reductions: list[Reduction], **member: Any) -> Tested:
    return _Blueprint(fold, **member).fit(fold.outer, [each.outer for each in reductions])


def out_of_fold_profiles(fold: Fold, reductions: list[Reduction], **member: Any) -> Profiles:
    """What the member says about each training group when it is refitted without that group."""
    blueprint = _Blueprint(fold, **member)
    tested = [
        blueprint.fit(split, [each.inner[number] for each in reductions])
        for number, split in enumerate(fold.inner)
    ]
    return Profiles.join([each.test for each in tested], axis=1)


@dataclass(frozen=True)
class _Blueprint:
    fold: Fold
    datasets: list[Dataset]
    learner: str
    arguments: dict[str, Any]
    selection: Front | None = None
    design: Front | None = None
    min_score: float = 0

    def fit(self, split: Split, reducers: list[Reducer]) -> Tested:
        train = training_rows(self.fold, split, self.datasets)
        columns = chosen_columns(self.selection)
        arguments = dict(self.arguments)
        if self.design:
            bar = min(self.min_score, self.design.scores[-1])  # the best network always stays
            arguments["designs"] = self.design.solutions[self.design.scores >= bar].tolist()
        x = learner_input(self.datasets, reducers, columns, train)
        learner = LEARNERS.build(self.learner, arguments).fit(x, self.fold.labels[train])
        fitted = Fitted.of(self.learner, arguments, learner)
        member = Member(reducers, columns, fitted, len(learner.profiles(x[:1]).proba))
        profiles = member_profiles(member, self.datasets, split.test, self.fold.n_classes)
        return Tested(member, profiles)
