"""Planning what brings one fold's members together: choosing among them, and fusing them."""

from contextlib import suppress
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
from paretofuse.pipeline.costs import PlannedCosts, plan_costs, subset_milliseconds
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

    def untrained(self, fold: Fold) -> Fuser:
        rule = RULES.build(self.rule, self.arguments)
        rule.expect(np.bincount(fold.labels[fold.outer.train], minlength=fold.n_classes))
        return Fuser(rule)

    def fit(self, fold: Fold, series: Series, rows: Ints) -> Fuser:
        """A fuser that has learned from what the members say about these rows."""
        if not series.profiles.answered.any():
            raise InputError("no held-out sample has a member's modalities. Add some that do.")
        rule, truth = self.untrained(fold).rule, fold.labels[rows]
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


DEV_PARTS = 3


class CrossFitScorer:
    """The fused decisions for a fold's held-out rows, by a fuser that was not trained on their
    groups. Scored on the profiles that trained it, a trained rule would beat every fixed one."""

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
        """A decision for each of `truth`. `kept` marks the members, or those for each part."""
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
    """The best subset at each cost: its members or, given the times, its milliseconds a sample.

    Without a `search`, every subset is tried.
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
    """Each held-out row's inner split. An official dev set is one split, so it is divided."""
    if len(fold.inner) > 1:
        return np.repeat(range(len(fold.inner)), [len(split.test) for split in fold.inner])
    groups = None if fold.groups is None else fold.groups[fold.held_out]
    several = groups is not None and len(np.unique(groups)) > 1
    labels = fold.labels[fold.held_out]
    return TARGETS[fold.target].partition(labels, groups if several else None, DEV_PARTS)


def plan_member_selection(
    experiment: Experiment,
    layout: Layout,
    fold: PlannedFold,
    out_of_fold: list[Ref[Profiles]],
    rule: RuleSettings,
    scheme: SchemeSettings,
    budget: float | None,
    costs: PlannedCosts | None,
) -> Ref[Front]:
    """`rule` scores the subsets. With no `costs`, a subset costs its number of members."""
    search = experiment.search if len(out_of_fold) > MAX_MEMBERS_ENUMERATED else None
    n_subsets = search.population * search.generations if search else 2 ** len(out_of_fold)
    n_fits = n_subsets * (experiment.evaluation.inner_folds if rule.trained else 1)
    seconds = n_fits * rule.seconds(layout.corpus.n_rows)
    add = plan_search(
        layout.graph, select_members, "Select members", fold, search, seconds, rule=rule
    )
    return add(
        fold=value_of(fold.ref),
        out_of_fold=value_of(out_of_fold),
        metric=experiment.evaluation.metric,
        unit=layout.unit,
        scheme=scheme,
        search=search.evolution(fold.seed(experiment.seed)) if search else None,
        budget=budget,
        inputs=costs.modalities if costs else None,
        member_times=value_of(costs.members) if costs else None,
        extraction_times=value_of(costs.extractions) if costs else None,
    )


class PlannedEnsemble:
    """A fold's members and their rule. A stage joins the graph only once it is asked for."""

    def __init__(
        self, experiment: Experiment, layout: Layout, fold: PlannedFold, rule: RuleSettings
    ) -> None:
        self.experiment, self.layout, self.rule = experiment, layout, rule
        self._seed = fold.seed(experiment.seed)
        self.fold = fold
        if rule.overlap is not None:
            self.fold = plan_overlap(layout.graph, fold, rule.overlap, self._seed)
        self.members: list[PlannedMember] = []
        # The final model's members, so that an ensemble costs the same in every fold.
        self.timed: list[PlannedMember] = []

    def fitted(self) -> list[Ref[FitResult]]:
        return [member.fitted for member in self.members]

    def out_of_fold(self) -> list[Ref[Profiles]]:
        return [member.cross_fitted(self.layout.graph) for member in self.members]

    def fuser_inputs(self) -> list[Ref[Profiles]]:
        """Return the out-of-fold profiles if the fuser learns from them, and else none."""
        is_trained = self.rule.trained and self.rule.overlap is None
        return self.out_of_fold() if is_trained or self.layout.target.is_tuned else []

    def scheme(self, rule: RuleSettings | None = None) -> SchemeSettings:
        """Return the settings of its rule, or of another in its place, as the stages take them."""
        return scheme_settings(self.experiment, rule or self.rule, self.rule, self._seed)

    def alone(self, member: PlannedMember) -> Ref[FitResult]:
        """Return one member's answers, after the target's decision step if it has one."""
        if not self.layout.target.is_tuned:
            return member.fitted
        solo = PlannedEnsemble(
            self.experiment, self.layout, self.fold, RULES.parse({"rule": "average"})
        )
        solo.members.append(member)
        return solo.fused()

    @cached_property
    def selection(self) -> Ref[Front] | None:
        if not self.rule.selects:
            return None
        scoring_rule = (
            RULES.parse({"rule": self.rule.select_by}) if self.rule.select_by else self.rule
        )
        return plan_member_selection(
            self.experiment,
            self.layout,
            self.fold,
            self.out_of_fold(),
            scoring_rule,
            self.scheme(scoring_rule),
            self.rule.budget,
            plan_costs(self.layout, self.timed) if self.timed else None,
        )

    def fused(self) -> Ref[FitResult]:
        return plan_fusion(
            self.layout,
            self.fold,
            self.fitted(),
            self.fuser_inputs(),
            self.selection,
            self.rule,
            self.scheme(),
        )
