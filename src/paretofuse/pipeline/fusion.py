"""Fusing a fold's members."""

from itertools import compress
from typing import Any, NotRequired, TypedDict

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.layout import Layout
from paretofuse.targets.base import Fuser
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import FitResult, Fitted, Fold, Front, Ints, Profiles, Series, Timing


class SchemeSettings(TypedDict):
    """The arguments of a `Scheme`, as JSON."""

    rule: str
    arguments: dict[str, Any]
    timing: NotRequired[dict[str, Any]]
    tuning: NotRequired[dict[str, Any]]


class Scheme:
    """How members are fused: a rule, the order in which it meets their windows, and the
    settings of any decision step that the target tunes after it."""

    def __init__(
        self,
        rule: str,
        arguments: dict[str, Any],
        timing: dict[str, Any] | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self.rule, self.arguments, self.timing = rule, arguments, Timing(**timing or {})
        self.trained = RULES[rule].trained or bool(tuning)
        self._tuning = tuning or {}

    def fixed(self, fold: Fold) -> Fuser:
        rule = RULES.build(self.rule, self.arguments)
        rule.expect(np.bincount(fold.labels[fold.outer.train], minlength=fold.n_classes))
        return Fuser(rule)

    def taught(self, fold: Fold, series: Series, rows: Ints) -> Fuser:
        """A fuser that has learned from what the members say about these rows."""
        if not series.profiles.answered.any():
            raise InputError("no held-out sample has a member's modalities. Add some that do.")
        rule, truth = self.fixed(fold).rule, fold.labels[rows]
        if RULES[self.rule].trained:
            temporal.train(rule, series, truth, None if fold.groups is None else fold.groups[rows])
        return TARGETS[fold.target].tune(Fuser(rule), series, fold, rows, self._tuning)

    def apply(self, fuser: Fuser, fold: Fold, series: Series, rows: Ints) -> Profiles:
        return TARGETS[fold.target].decide(fuser, series, self.timing, fold.times, rows)


def fuse(
    fold: Fold,
    members: list[FitResult],
    out_of_fold: list[Profiles],
    settings: SchemeSettings,
    selection: Front | None = None,
) -> FitResult:
    """`out_of_fold` may be empty for a fixed rule, and if the fold has `fuser_train` rows."""
    scheme = Scheme(**settings)

    def lined_up(answers: list[Profiles]) -> Series:
        kept = list(compress(answers, selection.chosen)) if selection else answers
        return temporal.line_up(kept, scheme.timing)

    if not scheme.trained:
        fuser = scheme.fixed(fold)
    elif fold.outer.fuser_train is None:
        fuser = scheme.taught(fold, lined_up(out_of_fold), fold.held_out)
    else:
        fuser_sets = [member.fuser_train for member in members if member.fuser_train]
        fuser = scheme.taught(fold, lined_up(fuser_sets), fold.outer.fuser_train)
    series = lined_up([member.test for member in members])
    asked = series.profiles.take(series.profiles.answered)
    return FitResult(
        Fitted.of(scheme.rule, scheme.arguments, fuser.rule),
        scheme.apply(fuser, fold, series, fold.outer.test),
        fallback_share=float(fuser.rule.falls_back(asked).mean()) if asked.votes.size else 0,
        detector=fuser.detector,
    )


def timing_of(rule: RuleSettings) -> dict[str, Any]:
    return {"over_time": rule.over_time, "per_window": rule.architecture == "cdt"}


def scheme_settings(
    experiment: Experiment, rule: RuleSettings, fusion: RuleSettings, seed: int
) -> SchemeSettings:
    """Return the settings of a rule, which meets the members' windows as `fusion` says."""
    metric = experiment.evaluation.metric
    arguments = rule.arguments() | ({"random_state": seed} if rule.seeded else {})
    arguments |= {"metric": metric} if rule.takes_metric else {}
    timing, tuning = timing_of(fusion), experiment.target_settings.tuning(rule.rule, metric)
    return SchemeSettings(rule=rule.rule, arguments=arguments, timing=timing, tuning=tuning)


def plan_fusion(
    layout: Layout,
    fold: PlannedFold,
    members: list[Ref[FitResult]],
    out_of_fold: list[Ref[Profiles]],
    selection: Ref[Front] | None,
    rule: RuleSettings,
    settings: SchemeSettings,
) -> Ref[FitResult]:
    return layout.graph.add(
        delayed(fuse, uses=rule)(
            fold=value_of(fold.ref),
            members=value_of(members),
            out_of_fold=value_of(out_of_fold),
            settings=settings,
            selection=value_of(selection),
        ),
        layout.target.fusion_step.format(rule=rule.rule),
        Phase.FUSE,
        fold.name,
        seconds=rule.seconds(layout.corpus.n_rows),
    )
