"""Stages that fit a member on a fold, and on each of its inner splits."""

from typing import Any

import numpy as np

from paretofuse.learners.catalog import LEARNERS
from paretofuse.model.framing import as_framed, block_widths, examples
from paretofuse.model.member import member_profiles
from paretofuse.stages.splits import chosen_columns, training_rows
from paretofuse.values import (
    Dataset,
    Fitted,
    Fold,
    Framing,
    Front,
    Ints,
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
    """What the member says about each training group when it is refitted without that group.

    If the splits have `lesson` rows, what it says about those follows, split by split.
    """
    blueprint = _Blueprint(fold, **member)
    tested = [
        blueprint.fit(split, [each.inner[number] for each in reductions])
        for number, split in enumerate(fold.inner)
    ]
    lessons = [each.lesson for each in tested if each.lesson]
    return Profiles.join([*(each.test for each in tested), *lessons], axis=1)


class _Blueprint:
    def __init__(
        self,
        fold: Fold,
        datasets: list[Dataset],
        learner: str,
        arguments: dict[str, Any],
        framing: dict[str, Any] | None = None,
        selection: Front | None = None,
        design: Front | None = None,
        min_score: float = 0,
    ) -> None:
        self._fold, self._learner, self._arguments = fold, learner, dict(arguments)
        self._framing = Framing(**framing) if framing else None
        self._datasets = as_framed(datasets, self._framing)
        self._columns = chosen_columns(selection)
        if design:
            bar = min(min_score, design.scores[-1])  # the best network always stays
            self._arguments["designs"] = design.solutions[design.scores >= bar].tolist()

    def fit(self, split: Split, reducers: list[Reducer]) -> Tested:
        fold, columns, framing = self._fold, self._columns, self._framing
        train, arguments = training_rows(fold, split, self._datasets), dict(self._arguments)
        if LEARNERS[self._learner].takes_blocks:
            arguments["blocks"] = block_widths(reducers, columns, framing)
        x, counts = examples(self._datasets, reducers, columns, framing, train)
        rows = np.repeat(train, counts)  # a window inherits its sample's label and group
        learner = LEARNERS.build(self._learner, arguments)
        learner.fit(x, fold.labels[rows], **self._fuzzy_labels(rows))
        fitted = Fitted.of(self._learner, arguments, learner)
        member = Member(reducers, columns, fitted, len(learner.profiles(x[:1]).proba), framing)

        def answers(asked: Ints) -> Profiles:
            return member_profiles(member, self._datasets, asked, fold.n_classes)

        lesson = None if split.lesson is None else answers(split.lesson)
        return Tested(member, answers(split.test), lesson)

    def _fuzzy_labels(self, rows: Ints) -> dict[str, Any]:
        fold = self._fold
        if not LEARNERS[self._learner].fuzzy:
            return {}
        samples = rows if self._framing else None  # at least a sample's windows stay together
        given = {"groups": samples if fold.groups is None else fold.groups[rows]}
        if fold.memberships is None:
            return given
        return given | {"memberships": fold.memberships[np.ix_(rows, np.unique(fold.labels[rows]))]}
