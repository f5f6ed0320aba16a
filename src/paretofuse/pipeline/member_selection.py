"""Trying a fusion rule on a fold's inner splits, and choosing the members that it fuses best."""

from contextlib import suppress
from functools import partial

import numpy as np

from paretofuse.engine.graph import Ref, value_of
from paretofuse.errors import InputError
from paretofuse.evolution.catalog import Evolution
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import MAX_MEMBERS_ENUMERATED, RuleSettings
from paretofuse.pipeline.costs import PlannedCosts, subset_milliseconds
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.fusion import Scheme, SchemeSettings
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.searches import plan_search
from paretofuse.search.member_selection import MemberSelection
from paretofuse.search.problem import solve
from paretofuse.targets.catalog import TARGETS
from paretofuse.targets.metrics import METRICS
from paretofuse.values import NO_LABEL, Bools, Floats, Fold, Front, Ints, Profiles
from paretofuse.values.arrays import offsets_of

DEV_PARTS = 3


class CrossFitScorer:
    """The fused decisions for a fold's held-out rows, by a fuser that was not trained on their
    groups. Scored on the profiles that trained it, a trained rule would beat every fixed one."""

    def __init__(self, fold: Fold, out_of_fold: list[Profiles], unit: str, scheme: Scheme) -> None:
        self._fold, self._scheme, self._pool = fold, scheme, TARGETS[fold.target].pool
        self._member_of = np.repeat(range(len(out_of_fold)), [len(p.proba) for p in out_of_fold])
        self._fixed = None if scheme.trained else scheme.fixed(fold)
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
            fuser = self._scheme.taught(self._fold, series.only(mask), rows)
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
