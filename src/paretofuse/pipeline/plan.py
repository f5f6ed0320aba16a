"""Compiling an experiment: its folds, what it is compared with, and its deployable model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from paretofuse.engine.graph import Graph, Key, Phase, Ref, keys_in
from paretofuse.experiment.recipes import RECIPES, Ensemble
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.inputs.resolved import ResolvedData, ResolvedExperiment
from paretofuse.learners.catalog import LEARNERS
from paretofuse.pipeline import scores
from paretofuse.pipeline.final_model import (
    plan_absent,
    plan_bundle,
    plan_column_ranking,
    plan_too_short,
    plan_weights,
)
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.fusion import PlannedEnsemble
from paretofuse.pipeline.layout import Layout, plan_layout
from paretofuse.pipeline.member_inputs import MemberSpec
from paretofuse.pipeline.members import PlannedMember, plan_member
from paretofuse.targets.base import Difference
from paretofuse.values import Bundle, Evaluation, Fold, Front, Ints, Samples


class ComparedScores(NamedTuple):
    """The held-out scores of the systems that the model is compared with."""

    baseline: Ref[Evaluation]
    trivial: Ref[Evaluation]
    modalities: dict[str, Ref[Evaluation]]  # logistic regression on each modality alone
    unimodal: dict[str, Ref[Evaluation | None]]  # each modality's own members, fused
    members: dict[str, Ref[Evaluation]]


class Outputs(NamedTuple):
    """The stages whose values make up a result."""

    samples: Ref[Samples]
    headline: Ref[Evaluation]
    comparisons: ComparedScores
    searches: dict[str, dict[str, dict[str, Ref[Front]]]]  # by fold, member and kind of search
    selections: dict[str, Ref[Front]]  # of members, by fold
    overlaps: list[Ref[Fold]]
    weights: Ref[dict[str, dict[str, float]]] | None
    absent: Ref[dict[str, Ints]]  # the samples that lack each modality
    gaps: Ref[dict[str, float]] | None  # where a row has many samples, the share that do
    too_short: dict[str, Ref[Ints]]  # by member
    without: Ref[dict[str, dict[str, Any]]] | None  # the scores without each modality
    front: Ref[list[dict[str, Any]]] | None  # the scores at each cost of the members' front
    smaller: dict[str, Ref[Evaluation]]  # by `search.max_share`
    model: Ref[Bundle]
    columns: Ref[dict[str, Any]]
    differences: Ref[dict[str, Difference]]  # from each comparison, by its key


@dataclass(frozen=True)
class DatasetPlan:
    """An experiment's datasets and folds, with nothing trained on them."""

    experiment: Experiment
    layout: Layout

    @property
    def name(self) -> str:
        return self.experiment.name

    @property
    def graph(self) -> Graph:
        return self.layout.graph

    @property
    def targets(self) -> list[Key]:
        return list(self.layout.datasets.values())


@dataclass(frozen=True)
class Plan(DatasetPlan):
    """A whole run: the model, its held-out score, and all that its report shows."""

    outputs: Outputs
    notices: list[str]  # those of the corpus come on top

    @property
    def targets(self) -> list[Key]:
        return list(keys_in(self.outputs))


class Planner:
    """Compiles resolved experiments into one graph, in which equal stages appear once."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._layouts: dict[ResolvedData, Layout] = {}
        self._members: dict[str, dict[PlannedFold, PlannedMember]] = {}

    def layout(self, resolved: ResolvedExperiment) -> Layout:
        if resolved.data not in self._layouts:
            self._layouts[resolved.data] = plan_layout(self.graph, resolved)
        return self._layouts[resolved.data]

    def plan(
        self,
        resolved: ResolvedExperiment,
        by_fold: list[ResolvedExperiment] | None = None,
        reference: ResolvedExperiment | None = None,
    ) -> Plan:
        """Plan a run.

        A sweep scores another experiment in each outer fold, given in `by_fold`, and takes its
        baselines and its metric from a `reference`.
        """
        experiment, layout, reference = (
            resolved.experiment,
            self.layout(resolved),
            reference or resolved,
        )
        tested = self._by_fold(by_fold or [resolved] * len(layout.outer))
        (final,) = self.ensembles(resolved, [layout.final])
        ensembles, compared = [*tested, final], self.layout(reference)
        headline, model = _score(tested), plan_bundle(final)
        comparisons = self._comparisons(reference, [] if by_fold else tested)
        smaller = {} if by_fold else scores.with_fewer_features(resolved)
        gaps = compared.gaps
        outputs = Outputs(
            samples=layout.samples,
            headline=headline,
            comparisons=comparisons,
            searches={t.fold.name: {m.name: m.searches for m in t.members} for t in ensembles},
            selections={
                ensemble.fold.name: ensemble.selection
                for ensemble in ensembles
                if ensemble.selection
            },
            overlaps=[
                ensemble.fold.ref for ensemble in tested if ensemble.rule.overlap is not None
            ],
            weights=plan_weights(experiment, ensembles),
            absent=plan_absent(compared, experiment),
            gaps=self.graph.add(gaps, "Count modalities", Phase.SCORE) if gaps else None,
            too_short=plan_too_short(layout, experiment),
            without=None if by_fold else scores.plan_without_each(tested),
            front=None if by_fold else scores.plan_front_scores(tested, final),
            smaller={share: self.score([each] * len(tested)) for share, each in smaller.items()},
            model=model,
            columns=plan_column_ranking(layout, model),
            differences=scores.plan_differences(
                layout,
                headline,
                [Ref(key) for key in keys_in(comparisons)],
                reference.experiment.evaluation.metric,
            ),
        )
        return Plan(experiment, layout, outputs, resolved.notices)

    def ensembles(
        self,
        resolved: ResolvedExperiment,
        folds: list[PlannedFold],
        other: tuple[Ensemble, RuleSettings] | None = None,
    ) -> list[PlannedEnsemble]:
        """Plan the experiment's members and rule in each fold, or `other` ones on its data."""
        experiment, layout = resolved.experiment, self.layout(resolved)
        ensemble, rule = other or (experiment.ensemble, experiment.fusion)
        ensembles = [PlannedEnsemble(experiment, layout, fold, rule) for fold in folds]
        timed = [layout.final] if rule.cost == "milliseconds" else []
        for name, member in ensemble.items():
            spec = MemberSpec.of(name, member, experiment, layout)
            known = self._members.setdefault(repr(spec), {})
            for fold in (*(each.fold for each in ensembles), *timed):
                if fold not in known:
                    known[fold] = plan_member(self.graph, spec, fold)
            for each in ensembles:
                each.members.append(known[each.fold])
                each.timed += [known[fold] for fold in timed]
        return ensembles

    def score(self, by_fold: list[ResolvedExperiment]) -> Ref[Evaluation]:
        """Plan the pooled score of one experiment for each outer fold."""
        return _score(self._by_fold(by_fold))

    def _by_fold(self, by_fold: list[ResolvedExperiment]) -> list[PlannedEnsemble]:
        return [
            self.ensembles(each, [self.layout(each).outer[place]])[0]
            for place, each in enumerate(by_fold)
        ]

    def _comparisons(
        self, reference: ResolvedExperiment, tested: list[PlannedEnsemble]
    ) -> ComparedScores:
        layout, recipe = self.layout(reference), RECIPES["baseline"]
        kinds = {name: modality.kind for name, modality in reference.experiment.used.items()}
        ensemble = {name: LEARNERS.parse(table) for name, table in recipe.members(kinds).items()}
        baseline = self.ensembles(
            reference, layout.outer, (ensemble, RULES.parse({"rule": recipe.rule}))
        )
        return ComparedScores(
            baseline=_score(baseline),
            trivial=scores.plan_trivial(layout),
            modalities=_score_each_member(baseline),
            unimodal=scores.plan_unimodal_scores(tested) if tested else {},
            members=_score_each_member(tested),
        )


def _score(ensembles: list[PlannedEnsemble]) -> Ref[Evaluation]:
    return scores.plan_evaluation(ensembles[0].layout, [ensemble.fused() for ensemble in ensembles])


def _score_each_member(ensembles: list[PlannedEnsemble]) -> dict[str, Ref[Evaluation]]:
    return {
        folds[0].name: scores.plan_evaluation(
            ensembles[0].layout, [*map(PlannedEnsemble.alone, ensembles, folds)]
        )
        for folds in zip(*(ensemble.members for ensemble in ensembles), strict=True)
    }
