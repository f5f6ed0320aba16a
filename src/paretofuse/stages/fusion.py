"""Fusing a fold's members."""

from itertools import compress
from typing import Any

import numpy as np

from paretofuse.errors import InputError
from paretofuse.fusion import temporal
from paretofuse.fusion.base import Rule
from paretofuse.fusion.catalog import RULES
from paretofuse.values import Fitted, Fold, Front, Ints, Profiles, Series, Tested, Timing


class Scheme:
    """A rule with its settings, and the order in which it meets the members' windows."""

    def __init__(
        self, rule: str, arguments: dict[str, Any], timing: dict[str, Any] | None = None
    ) -> None:
        self.rule, self.arguments, self.timing = rule, arguments, Timing(**timing or {})
        self.trained = RULES[rule].trained

    def fixed(self, fold: Fold) -> Rule:
        rule = RULES.build(self.rule, self.arguments)
        rule.expect(np.bincount(fold.labels[fold.outer.train], minlength=fold.n_classes))
        return rule

    def taught(self, fold: Fold, series: Series, rows: Ints) -> Rule:
        """A rule that has learned from what the members say about these rows."""
        if not series.profiles.answered.any():
            raise InputError("no held-out sample has a member's modalities. Add some that do.")
        rule = RULES.build(self.rule, self.arguments)
        groups = None if fold.groups is None else fold.groups[rows]
        temporal.train(rule, series, fold.labels[rows], groups)
        return rule


def fuse(
    fold: Fold,
    members: list[Tested],
    out_of_fold: list[Profiles],
    selection: Front | None = None,
    **settings: Any,
) -> Tested:
    """`out_of_fold` may be empty for a fixed rule, and if the fold has `lesson` rows."""
    scheme = Scheme(**settings)

    def lined_up(answers: list[Profiles]) -> Series:
        kept = list(compress(answers, selection.solutions[-1])) if selection else answers
        return temporal.line_up(kept, scheme.timing)

    if not scheme.trained:
        rule = scheme.fixed(fold)
    elif fold.outer.lesson is None:
        rule = scheme.taught(fold, lined_up(out_of_fold), fold.held_out)
    else:
        lessons = [member.lesson for member in members if member.lesson]
        rule = scheme.taught(fold, lined_up(lessons), fold.outer.lesson)
    series = lined_up([member.test for member in members])
    asked = series.profiles.take(series.profiles.answered)
    return Tested(
        Fitted.of(scheme.rule, scheme.arguments, rule),
        temporal.apply(rule, series, scheme.timing),
        fallback_share=float(rule.falls_back(asked).mean()) if asked.votes.size else 0,
    )
