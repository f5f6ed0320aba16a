"""Planning a whole run: the held-out score, the comparisons, and the deployable model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from paretofuse.engine.graph import Graph, Key, Phase, Ref, keys_in
from paretofuse.experiment.recipes import RECIPES, Ensemble
from paretofuse.experiment.schema import Experiment
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.inputs.resolved import ResolvedData, ResolvedExperiment
from paretofuse.learners.catalog import LEARNERS
from paretofuse.pipeline import final_model, scores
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
    evaluation: Ref[Evaluation]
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
    def output_keys(self) -> list[Key]:
        return list(self.layout.datasets.values())


@dataclass(frozen=True)
class Plan(DatasetPlan):
    """A whole run: the model, its held-out score, and all that its report shows."""

    outputs: Outputs
    notices: list[str]  # those of the corpus come on top

    @property
    def output_keys(self) -> list[Key]:
        return list(keys_in(self.outputs))


class Planner:
    """Compiles resolved experiments into one graph, in which equal stages appear once."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._layouts: dict[ResolvedData, Layout] = {}
        self._members: dict[str, dict[PlannedFold, PlannedMember]] = {}

    def layout(self, resolved: ResolvedExperiment) -> Layout:
        """Plan an experiment's datasets and folds, once for all experiments that share its data."""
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

        Parameters
        ----------
        resolved : the experiment that gives the deployable model.
        by_fold : for a sweep, the experiment that was chosen in each outer fold.
        reference : for a sweep, the experiment that gives the baselines and the metric.
        """
        experiment, layout = resolved.experiment, self.layout(resolved)
        reference = reference or resolved
        outer = self._by_fold(by_fold or [resolved] * len(layout.outer))
        (final,) = self.ensembles(resolved, [layout.final])
        ensembles, compared = [*outer, final], self.layout(reference)
        headline, model = _score(outer), final_model.plan_bundle(final)
        comparisons = self._comparisons(reference, [] if by_fold else outer)
        smaller = {} if by_fold else scores.with_fewer_features(resolved)
        others: list[Ref[Evaluation | None]] = [Ref(key) for key in keys_in(comparisons)]
        gaps, metric = compared.gaps, reference.experiment.evaluation.metric
        outputs = Outputs(
            samples=layout.samples,
            evaluation=headline,
            comparisons=comparisons,
            searches={e.fold.name: {m.name: m.searches for m in e.members} for e in ensembles},
            selections={e.fold.name: e.selection for e in ensembles if e.selection},
            overlaps=[e.fold.ref for e in outer if e.rule.overlap is not None],
            weights=final_model.plan_weights(experiment, ensembles),
            absent=final_model.plan_absent(compared, experiment),
            gaps=self.graph.add(gaps, "Count modalities", Phase.SCORE) if gaps else None,
            too_short=final_model.plan_too_short(layout, experiment),
            without=None if by_fold else scores.plan_without_each(outer),
            front=None if by_fold else scores.plan_front_scores(outer, final),
            smaller={share: self.score([each] * len(outer)) for share, each in smaller.items()},
            model=model,
            columns=final_model.plan_column_ranking(layout, model),
            differences=scores.plan_differences(layout, headline, others, metric),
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
        self, reference: ResolvedExperiment, outer: list[PlannedEnsemble]
    ) -> ComparedScores:
        layout, recipe = self.layout(reference), RECIPES["baseline"]
        kinds = {name: modality.kind for name, modality in reference.experiment.used.items()}
        ensemble = {name: LEARNERS.parse(table) for name, table in recipe.members(kinds).items()}
        rule = RULES.parse({"rule": recipe.rule})
        baseline = self.ensembles(reference, layout.outer, (ensemble, rule))
        return ComparedScores(
            baseline=_score(baseline),
            trivial=scores.plan_trivial(layout),
            modalities=_score_each_member(baseline),
            unimodal=scores.plan_unimodal_scores(outer) if outer else {},
            members=_score_each_member(outer),
        )


def _score(ensembles: list[PlannedEnsemble]) -> Ref[Evaluation]:
    return scores.plan_evaluation(ensembles[0].layout, [ensemble.fused() for ensemble in ensembles])


def _score_each_member(ensembles: list[PlannedEnsemble]) -> dict[str, Ref[Evaluation]]:
    scored = {}
    for by_fold in zip(*(ensemble.members for ensemble in ensembles), strict=True):
        alone = list(map(PlannedEnsemble.alone, ensembles, by_fold))
        scored[by_fold[0].name] = scores.plan_evaluation(ensembles[0].layout, alone)
    return scored
