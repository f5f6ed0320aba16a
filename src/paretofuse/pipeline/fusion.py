"""Fusing a fold's members."""

from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion import detection, temporal
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.layout import Layout
from paretofuse.values import Fitted, Fold, Front, Ints, Profiles, Series, Tested, Timing
from paretofuse.values.frames import Detector, breaks

if TYPE_CHECKING:
    from paretofuse.fusion.base import Rule


class SchemeSettings(TypedDict):
    """The arguments of a `Scheme`, as JSON."""

    rule: str
    arguments: dict[str, Any]
    timing: NotRequired[dict[str, Any]]
    events: NotRequired[dict[str, Any]]


class Fuser(NamedTuple):
    rule: "Rule"
    detector: Detector | None = None


class Scheme:
    """A rule with its settings, the order in which it meets the members' windows, and how its
    scores become events if the samples are frames."""

    def __init__(
        self,
        rule: str,
        arguments: dict[str, Any],
        timing: dict[str, Any] | None = None,
        events: dict[str, Any] | None = None,
    ) -> None:
        self.rule, self.arguments, self.timing = rule, arguments, Timing(**timing or {})
        self.trained = RULES[rule].trained or events is not None
        self._events = events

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
        if not self._events or fold.times is None:
            return Fuser(rule)
        frames = detection.Frames(rule, series.profiles, breaks(fold.times, rows))
        return Fuser(rule, detection.tune(frames, truth, **self._events))

    def apply(self, fuser: Fuser, fold: Fold, series: Series, rows: Ints) -> Profiles:
        if not fuser.detector or fold.times is None or not len(rows):
            return temporal.apply(fuser.rule, series, self.timing)
        frames = detection.Frames(fuser.rule, series.profiles, breaks(fold.times, rows))
        return detection.detect(fuser.detector, frames)


def fuse(
    fold: Fold,
    members: list[Tested],
    out_of_fold: list[Profiles],
    settings: SchemeSettings,
    selection: Front | None = None,
) -> Tested:
    """`out_of_fold` may be empty for a fixed rule, and if the fold has `lesson` rows."""
    scheme = Scheme(**settings)

    def lined_up(answers: list[Profiles]) -> Series:
        kept = list(compress(answers, selection.chosen)) if selection else answers
        return temporal.line_up(kept, scheme.timing)

    if not scheme.trained:
        fuser = scheme.fixed(fold)
    elif fold.outer.lesson is None:
        fuser = scheme.taught(fold, lined_up(out_of_fold), fold.held_out)
    else:
        lessons = [member.lesson for member in members if member.lesson]
        fuser = scheme.taught(fold, lined_up(lessons), fold.outer.lesson)
    series = lined_up([member.test for member in members])
    asked = series.profiles.take(series.profiles.answered)
    return Tested(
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
    settings = SchemeSettings(rule=rule.rule, arguments=arguments, timing=timing_of(fusion))
    if experiment.events:
        settings["events"] = experiment.events.detection(rule.rule, metric)
    return settings


def plan_fusion(
    layout: Layout,
    fold: PlannedFold,
    members: list[Ref[Tested]],
    out_of_fold: list[Ref[Profiles]],
    selection: Ref[Front] | None,
    rule: RuleSettings,
    settings: SchemeSettings,
) -> Ref[Tested]:
    return layout.graph.add(
        delayed(fuse, uses=rule)(
            fold=value_of(fold.ref),
            members=value_of(members),
            out_of_fold=value_of(out_of_fold),
            settings=settings,
            selection=value_of(selection),
        ),
        "Detect events" if "events" in settings else f"Fuse by {rule.rule}",
        Phase.FUSE,
        fold.name,
        seconds=rule.seconds(layout.corpus.n_rows),
    )
