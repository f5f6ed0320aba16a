"""Combining a fold's members: choosing which to keep, and fusing their predictions."""

from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from itertools import compress
from typing import Any, NotRequired, TypedDict

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.evolution.catalog import Evolution
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import MAX_MEMBERS_ENUMERATED, RULES, RuleSettings
from paretofuse.pipeline.costs import plan_costs, subset_milliseconds
from paretofuse.pipeline.folds import PlannedFold, plan_overlap
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.members import PlannedMember
from paretofuse.pipeline.searches import plan_search
from paretofuse.search.member_selection import MemberSelection
from paretofuse.search.problem import solve
from paretofuse.targets.base import Fuser
from paretofuse.targets.catalog import TARGETS
from paretofuse.targets.metrics import METRICS
from paretofuse.values import (
    NO_LABEL,
    Bools,
    FitResult,
    Fitted,
    Floats,
    Fold,
    Front,
    Ints,
    Profiles,
    Series,
    Timing,
)
from paretofuse.values.arrays import offsets_of

DEV_PARTS = 3


class SchemeSettings(TypedDict):
    """The arguments of a `Scheme`, as JSON."""

    rule: str
    arguments: dict[str, Any]
    timing: NotRequired[dict[str, Any]]
    tuning: NotRequired[dict[str, Any]]


class Scheme:
    """A way of fusing members, which can be fitted and applied in any fold.

    It consists of a rule, the order in which windows and members are fused, and the settings of any
    decision step that the target tunes after the rule.
    """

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

    def untrained(self, fold: Fold) -> Fuser:
        """Return a fuser that knows only the sizes of the fold's training classes."""
        rule = RULES.build(self.rule, self.arguments)
        rule.expect(np.bincount(fold.labels[fold.outer.train], minlength=fold.n_classes))
        return Fuser(rule)

    def fit(self, fold: Fold, series: Series, rows: Ints) -> Fuser:
        """Return a fuser that is trained on the members' predictions for these rows."""
        if not series.profiles.answered.any():
            raise InputError("no held-out sample has a member's modalities. Add some that do.")
        rule, truth = self.untrained(fold).rule, fold.labels[rows]
        if RULES[self.rule].trained:
            temporal.train(rule, series, truth, None if fold.groups is None else fold.groups[rows])
        return TARGETS[fold.target].tune(Fuser(rule), series, fold, rows, self._tuning)

    def apply(self, fuser: Fuser, fold: Fold, series: Series, rows: Ints) -> Profiles:
        """Fuse the members' predictions for these rows into one decision for each."""
        return TARGETS[fold.target].decide(fuser, series, self.timing, fold.times, rows)


def fuse(
    fold: Fold,
    members: list[FitResult],
    out_of_fold: list[Profiles],
    settings: SchemeSettings,
    selection: Front | None = None,
) -> FitResult:
    """Fit the fuser of a fold, and fuse the members' predictions for its test rows.

    `out_of_fold` may be empty for a fixed rule, or if the fold sets rows aside for the fuser. With
    a `selection`, only the members that it chose are fused.
    """
    scheme = Scheme(**settings)

    def lined_up(answers: list[Profiles]) -> Series:
        kept = list(compress(answers, selection.chosen)) if selection else answers
        return temporal.line_up(kept, scheme.timing)

    if not scheme.trained:
        fuser = scheme.untrained(fold)
    elif fold.outer.fuser_train is None:
        fuser = scheme.fit(fold, lined_up(out_of_fold), fold.held_out)
    else:
        fuser_sets = [member.fuser_train for member in members if member.fuser_train]
        fuser = scheme.fit(fold, lined_up(fuser_sets), fold.outer.fuser_train)
    series = lined_up([member.test for member in members])
    asked = series.profiles.take(series.profiles.answered)
    return FitResult(
        Fitted.of(scheme.rule, scheme.arguments, fuser.rule),
        scheme.apply(fuser, fold, series, fold.outer.test),
        fallback_share=float(fuser.rule.falls_back(asked).mean()) if asked.votes.size else 0,
        detector=fuser.detector,
    )


def timing_of(rule: RuleSettings) -> dict[str, Any]:
    """Return the arguments of the `Timing` that a rule's settings ask for."""
    return {"over_time": rule.over_time, "per_window": rule.architecture == "cdt"}


class CrossFitScorer:
    """Predicts a fold's inner test rows with fusers that were not trained on their groups.

    Scored on the profiles that it was trained on, a trained rule would beat every fixed one. So the
    rows are divided into parts, and each part is fused by a rule that learned from other rows.
    """

    def __init__(self, fold: Fold, out_of_fold: list[Profiles], unit: str, scheme: Scheme) -> None:
        self._fold, self._scheme, self._pool = fold, scheme, TARGETS[fold.target].pool
        self._member_of = np.repeat(range(len(out_of_fold)), [len(p.proba) for p in out_of_fold])
        self._fixed = None if scheme.trained else scheme.untrained(fold)
        held, series = fold.held_out, temporal.line_up(out_of_fold, scheme.timing)
        self._held = series.take(np.arange(len(held)))
        self._units = fold.units(held, unit)
        self._parts = _parts(fold)
        self.n_parts = int(self._parts.max()) + 1
        counted = self._pool(out_of_fold[0].take(np.arange(len(held))), self._units)[1]
        self.truth, self.parts = fold.labels[held][counted], self._parts[counted]

        fuser_sets = [split.fuser_train for split in fold.inner if split.fuser_train is not None]
        rows = np.concatenate([held, *fuser_sets])  # in the order of the profiles
        bounds = len(held) + offsets_of([len(each) for each in fuser_sets])
        self._fuser_sets = []
        for part in range(self.n_parts) if scheme.trained else ():
            if fuser_sets:
                places = np.arange(*bounds[min(part, len(fuser_sets) - 1) :][:2])
            else:
                places = np.flatnonzero(self._parts != part)
            self._fuser_sets.append((series.take(places), rows[places]))

    def votes(self, kept: Bools) -> Ints:
        """Return the predicted class for each of `truth`.

        `kept` is a mask of the members to fuse, or one such mask for each part.
        """
        scheme, masks = self._scheme, kept[..., self._member_of]
        if self._fixed and masks.ndim == 1:
            fused = temporal.apply(self._fixed.rule, self._held.only(masks), scheme.timing)
        else:
            masks = np.broadcast_to(masks, (self.n_parts, masks.shape[-1]))
            answers = [self._fuse_part(part, mask) for part, mask in enumerate(masks)]
            order = np.argsort(self._parts, kind="stable")
            fused = Profiles.join(answers, axis=1).take(np.argsort(order))
        pooled, counted = self._pool(fused, self._units)
        return pooled.votes[0, counted]

    def _fuse_part(self, part: int, mask: Bools) -> Profiles:
        fuser, own = self._fixed, self._parts == part
        if fuser is None:
            series, rows = self._fuser_sets[part]
            fuser = self._scheme.fit(self._fold, series.only(mask), rows)
        asked = self._held.take(own).only(mask)
        return self._scheme.apply(fuser, self._fold, asked, self._fold.held_out[own])


def select_members(
    fold: Fold,
    out_of_fold: list[Profiles],
    metric: str,
    unit: str,
    scheme: SchemeSettings,
    search: Evolution | None,
    budget: float | None = None,
    inputs: list[list[str]] | None = None,
    member_times: list[float] | None = None,
    extraction_times: dict[str, float | None] | None = None,
) -> Front:
    """Find the best subset of the members at each cost.

    A subset costs its number of members or, given the times, its milliseconds a sample. Without a
    `search`, every subset is tried.
    """
    scorer = CrossFitScorer(fold, out_of_fold, unit, Scheme(**scheme))
    truth, parts = scorer.truth, scorer.parts
    # A choice among very few groups may leave none; it then rests on them all.
    others = [parts != part for part in range(scorer.n_parts)]
    views = [np.ones(len(truth), bool), *(each if each.any() else ~each for each in others)]

    def scores_of(masks: Bools) -> Floats:
        votes = np.full((len(masks), len(truth)), NO_LABEL)
        for row, mask in zip(votes, masks, strict=True):
            with suppress(InputError):  # these members have nothing to teach a rule with
                row[:] = scorer.votes(mask)
        return np.column_stack([METRICS[metric].score(truth[at], votes[:, at]) for at in views])

    milliseconds = None
    if inputs and member_times and extraction_times:
        milliseconds = partial(subset_milliseconds, inputs, member_times, extraction_times)
    problem = MemberSelection(len(out_of_fold), scores_of, milliseconds, budget)
    if search and budget is not None:  # the cheapest is a single member, which evolution may miss
        problem.evaluate(np.eye(len(out_of_fold), dtype=bool))
    return solve(problem, search)


def _parts(fold: Fold) -> Ints:
    """Number each held-out row by its inner split. A lone dev set is divided into parts."""
    if len(fold.inner) > 1:
        return np.repeat(range(len(fold.inner)), [len(split.test) for split in fold.inner])
    groups = None if fold.groups is None else fold.groups[fold.held_out]
    several = groups is not None and len(np.unique(groups)) > 1
    labels = fold.labels[fold.held_out]
    return TARGETS[fold.target].partition(labels, groups if several else None, DEV_PARTS)


class PlannedEnsemble:
    """Plans the selection and fusion of one fold's members.

    A stage joins the graph only once it is asked for. `timed` holds the final model's members,
    which are the ones that are timed, so that an ensemble costs the same in every fold.
    """

    def __init__(
        self, experiment: Experiment, layout: Layout, fold: PlannedFold, rule: RuleSettings
    ) -> None:
        self.experiment, self.layout, self.rule = experiment, layout, rule
        self._seed = fold.seed(experiment.seed)
        self.fold = fold
        if rule.overlap is not None:
            self.fold = plan_overlap(layout.graph, fold, rule.overlap, self._seed)
        self.members: list[PlannedMember] = []
        self.timed: list[PlannedMember] = []

    def fitted(self) -> list[Ref[FitResult]]:
        """Return each member, fitted on the fold's training rows."""
        return [member.fitted for member in self.members]

    def out_of_fold(self) -> list[Ref[Profiles]]:
        """Plan each member's out-of-fold profiles."""
        return [member.cross_fitted(self.layout.graph) for member in self.members]

    def fuser_inputs(self) -> list[Ref[Profiles]]:
        """Return the out-of-fold profiles if the fuser learns from them, and else none."""
        is_trained = self.rule.trained and self.rule.overlap is None
        return self.out_of_fold() if is_trained or self.layout.target.is_tuned else []

    def scheme(self, rule: RuleSettings | None = None) -> SchemeSettings:
        """Return the settings of its rule, or of another in its place, as the stages take them."""
        rule, metric = rule or self.rule, self.experiment.evaluation.metric
        arguments = rule.arguments() | ({"random_state": self._seed} if rule.seeded else {})
        arguments |= {"metric": metric} if rule.takes_metric else {}
        timing = timing_of(self.rule)
        tuning = self.experiment.target_settings.tuning(rule.rule, metric)
        return SchemeSettings(rule=rule.rule, arguments=arguments, timing=timing, tuning=tuning)

    def alone(self, member: PlannedMember) -> Ref[FitResult]:
        """Return one member's answers, after the target's decision step if it has one."""
        if not self.layout.target.is_tuned:
            return member.fitted
        average = RULES.parse({"rule": "average"})
        solo = PlannedEnsemble(self.experiment, self.layout, self.fold, average)
        solo.members.append(member)
        return solo.fused()

    def reading_only(self, modality: str) -> "PlannedEnsemble":
        """Return a copy with only the members that read this one modality."""
        subset = copy(self)
        subset.members = [member for member in self.members if member.modalities == [modality]]
        vars(subset).pop("selection", None)  # it was cached for all the members
        return subset

    @cached_property
    def selection(self) -> Ref[Front] | None:
        """The search for the best subset of the members, if the rule asks for one."""
        if not self.rule.selects:
            return None
        rule = RULES.parse({"rule": self.rule.select_by}) if self.rule.select_by else self.rule
        evaluation, layout = self.experiment.evaluation, self.layout
        costs = plan_costs(layout, self.timed) if self.timed else None
        search = self.experiment.search if len(self.members) > MAX_MEMBERS_ENUMERATED else None
        n_subsets = search.population * search.generations if search else 2 ** len(self.members)
        n_fits = n_subsets * (evaluation.inner_folds if rule.trained else 1)
        step, seconds = "Select members", n_fits * rule.seconds(layout.corpus.n_rows)
        add = plan_search(layout.graph, select_members, step, self.fold, search, seconds, rule=rule)
        return add(
            fold=value_of(self.fold.ref),
            out_of_fold=value_of(self.out_of_fold()),
            metric=evaluation.metric,
            unit=layout.unit,
            scheme=self.scheme(rule),
            search=search.evolution(self._seed) if search else None,
            budget=self.rule.budget,
            inputs=costs.modalities if costs else None,
            member_times=value_of(costs.members) if costs else None,
            extraction_times=value_of(costs.extractions) if costs else None,
        )

    def fused(self) -> Ref[FitResult]:
        """Plan the fitting of the fuser, and its predictions for the test rows."""
        fusion = delayed(fuse, uses=self.rule)(
            fold=value_of(self.fold.ref),
            members=value_of(self.fitted()),
            out_of_fold=value_of(self.fuser_inputs()),
            settings=self.scheme(),
            selection=value_of(self.selection),
        )
        step = self.layout.target.fusion_step.format(rule=self.rule.rule)
        seconds = self.rule.seconds(self.layout.corpus.n_rows)
        return self.layout.graph.add(fusion, step, Phase.FUSE, self.fold.name, seconds=seconds)
