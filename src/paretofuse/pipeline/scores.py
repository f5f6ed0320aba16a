"""Scoring held-out predictions: the model's, and those of what might be deployed instead.

The alternatives are fewer modalities, a cheaper ensemble, and the trivial baseline. Only scoring
sees the labels of the outer test rows.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, repeat
from typing import Any, TypedDict, Unpack

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import RULES
from paretofuse.inputs.resolved import ResolvedExperiment
from paretofuse.model.inference import member_profiles
from paretofuse.pipeline.fusion import PlannedEnsemble, SchemeSettings, fuse, timing_of
from paretofuse.pipeline.layout import Layout
from paretofuse.targets.base import Difference, HeldOut
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Dataset, Evaluation, FitResult, Fold, Front, Profiles, Samples, Timing
from paretofuse.values.arrays import offsets_of

HALVINGS = 3


def evaluate(
    samples: Samples, folds: list[Fold], systems: list[FitResult], unit: str
) -> Evaluation:
    """Score a member or fuser on its predictions for the test rows of all outer folds."""
    evaluation = _pool(samples, folds, [system.test.pooled() for system in systems], unit)
    shares, sizes = [s.fallback_share for s in systems], [len(f.outer.test) for f in folds]
    evaluation.scores["fallback_share"] = np.average(shares, weights=sizes)
    return evaluation


def evaluate_trivial(samples: Samples, folds: list[Fold], unit: str) -> Evaluation:
    """Score the target's trivial baseline, which looks at no features."""
    answers = []
    for fold in folds:
        rows = fold.outer.train
        if (units := fold.units(rows, unit)) is not None:
            rows = rows[np.unique(units, return_index=True)[1]]
        answers.append(TARGETS[samples.target].trivial_answers(fold, rows))
    return _pool(samples, folds, answers, unit)


def differences(
    samples: Samples, headline: Evaluation, others: dict[str, Evaluation | None], metric: str
) -> dict[str, Difference]:
    """Return the headline score minus each other system's, with an interval paired by group."""
    compare = TARGETS[samples.target].difference
    return {name: compare(samples, r, headline, metric) for name, r in others.items() if r}


def _pool(samples: Samples, folds: list[Fold], answers: list[Profiles], unit: str) -> Evaluation:
    """Join the folds' predictions, and score them.

    The scores pool all repeats, which gives their mean. The predictions are the first repeat's.
    """
    target, tests = TARGETS[samples.target], [fold.outer.test for fold in folds]
    units = [fold.units(fold.outer.test, unit) for fold in folds]
    pooled, places = zip(*map(target.pool, answers, units), strict=True)
    starts = offsets_of([len(test) for test in tests])
    counted = np.concatenate([start + own for start, own in zip(starts, places, strict=False)])
    tested, joined = np.concatenate(tests), Profiles.join(list(pooled), axis=1)
    scored, votes = tested[counted], joined.votes[0, counted]
    n_repeats = len(scored) // len(np.unique(scored))
    held_out = HeldOut(scored, joined.take(counted), n_repeats, folds, [*map(len, places)])
    scores = target.scores(samples, held_out)
    if samples.groups is None:
        del scores["groups"]
    repeats = zip(np.split(scored, n_repeats), np.split(votes, n_repeats), strict=True)
    scores["repeats"] = [
        {metric.name: metric.score(samples.labels[rows], own) for metric in target.metrics}
        for rows, own in repeats
    ]

    rows, first = np.unique(tested, return_index=True)
    names = [fold.name for fold in folds for _ in fold.outer.test]
    proba, predicted = joined.proba[0, first], joined.votes[0, first]
    return Evaluation(rows, [names[at] for at in first], proba, predicted, scores, scored, votes)


def plan_evaluation(layout: Layout, systems: list[Ref[FitResult]]) -> Ref[Evaluation]:
    """Plan the score of a system, given as its member or fuser in each outer fold."""
    scored = delayed(evaluate)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.outer]),
        systems=value_of(systems),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE, seconds=0.03)


def plan_trivial(layout: Layout) -> Ref[Evaluation]:
    """Plan the score of the baseline that uses no features."""
    scored = delayed(evaluate_trivial)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.outer]),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE)


def plan_differences(
    layout: Layout, headline: Ref[Evaluation], others: list[Ref[Evaluation | None]], metric: str
) -> Ref[dict[str, Difference]]:
    """Plan the comparison of the headline score with each of these others."""
    compared = delayed(differences)(
        samples=value_of(layout.samples),
        headline=value_of(headline),
        others=value_of({str(other): other for other in others}),
        metric=metric,
    )
    return layout.graph.add(compared, "Compare scores", Phase.SCORE, seconds=0.03 * len(others))


def score_without_each(
    samples: Samples,
    folds: list[Fold],
    datasets: dict[str, Dataset],
    members: list[list[FitResult]],
    fusions: list[FitResult],
    selections: list[Front | None],
    inputs: list[list[str]],
    timing: dict[str, Any],
    unit: str,
) -> dict[str, dict[str, Any]]:
    """Score the trained models once for each modality, as if no test sample had it."""

    def answer(
        absent: str, fold: Fold, ensemble: list[FitResult], fusion: FitResult, kept: Front | None
    ) -> FitResult:
        missing = replace(datasets[absent], present=np.zeros_like(datasets[absent].present))
        answers = [member.test for member in ensemble]
        for place, (member, names) in enumerate(zip(ensemble, inputs, strict=True)):
            if absent in names:
                x = [missing if name == absent else datasets[name] for name in names]
                answers[place] = member_profiles(member.model, x, fold.outer.test, fold.n_classes)
        answers = list(compress(answers, kept.chosen)) if kept else answers
        rule = fusion.model.restore(RULES.build(fusion.model.name, fusion.model.settings))
        order = Timing(**timing)
        return FitResult(None, temporal.apply(rule, temporal.line_up(answers, order), order))

    by_fold = list(zip(folds, members, fusions, selections, strict=True))
    return {
        name: evaluate(samples, folds, [answer(name, *each) for each in by_fold], unit).scores
        for name in datasets
    }


def plan_without_each(ensembles: list[PlannedEnsemble]) -> Ref[dict[str, dict[str, Any]]] | None:
    """Plan the scores with each modality missing, if the experiment has several."""
    experiment, layout = ensembles[0].experiment, ensembles[0].layout
    if layout.target.is_tuned or len(experiment.used) < 2:
        return None
    scored = delayed(score_without_each, uses=experiment.fusion)(
        samples=value_of(layout.samples),
        folds=value_of([ensemble.fold.ref for ensemble in ensembles]),
        datasets=value_of(layout.inputs),
        members=value_of([ensemble.fitted() for ensemble in ensembles]),
        fusions=value_of([ensemble.fused() for ensemble in ensembles]),
        selections=value_of([ensemble.selection for ensemble in ensembles]),
        inputs=[member.inputs for member in experiment.ensemble.values()],
        timing=timing_of(experiment.fusion),
        unit=layout.unit,
    )
    seconds = 0.05 * len(experiment.used)
    return layout.graph.add(scored, "Score without each modality", Phase.SCORE, seconds=seconds)


class FoldPredictions(TypedDict):
    """The arguments of a stage that fuses the members again in each of some folds.

    Each list has an item for each fold, and an inner list has one for each member.
    """

    samples: Samples
    folds: list[Fold]
    members: list[list[FitResult]]
    out_of_fold: list[list[Profiles]]
    schemes: list[SchemeSettings]
    unit: str


def fold_predictions(
    ensembles: list[PlannedEnsemble], out_of_fold: list[list[Ref[Profiles]]]
) -> FoldPredictions:
    """Return these ensembles' `FoldPredictions`, as arguments of a delayed call."""
    return FoldPredictions(
        samples=value_of(ensembles[0].layout.samples),
        folds=value_of([ensemble.fold.ref for ensemble in ensembles]),
        members=value_of([ensemble.fitted() for ensemble in ensembles]),
        out_of_fold=value_of(out_of_fold),
        schemes=[ensemble.scheme() for ensemble in ensembles],
        unit=ensembles[0].layout.unit,
    )


def fuse_each_fold(data: FoldPredictions, selections: Iterable[Front | None]) -> list[FitResult]:
    """Fuse the members in each fold, keeping those that its selection chose."""
    by_fold = data["folds"], data["members"], data["out_of_fold"], data["schemes"], selections
    return list(map(fuse, *by_fold))


def score_subset(**data: Unpack[FoldPredictions]) -> Evaluation | None:
    """Score the fusion of some of the members.

    Return None if the rule has nothing of theirs to learn from, as when a dev split lacks their
    modality. The whole ensemble can still be trained then.
    """
    try:
        fused = fuse_each_fold(data, repeat(None))
    except InputError:
        return None
    return evaluate(data["samples"], data["folds"], fused, data["unit"])


def plan_unimodal_scores(ensembles: list[PlannedEnsemble]) -> dict[str, Ref[Evaluation | None]]:
    """Plan the score of fusing each modality's own members, if it has several.

    Fusing learners gains something even on one modality, and that gain must not be credited to the
    other modalities.
    """
    layout, rule, planned = ensembles[0].layout, ensembles[0].rule, {}
    step, seconds = "Score each modality alone", len(ensembles) * rule.seconds(layout.corpus.n_rows)
    for modality in ensembles[0].experiment.used:
        subsets = [ensemble.reading_only(modality) for ensemble in ensembles]
        if 1 < len(subsets[0].members) < len(ensembles[0].members):
            data = fold_predictions(subsets, [subset.fuser_inputs() for subset in subsets])
            scored = delayed(score_subset, uses=rule)(**data)
            planned[modality] = layout.graph.add(scored, step, Phase.SCORE, seconds=seconds)
    return planned


def score_front(
    selections: list[Front], final: Front, **data: Unpack[FoldPredictions]
) -> list[dict[str, Any]]:
    """Score each cost on the final model's front of members, taken as a budget.

    Each fold takes its own best ensemble within the budget, or else its cheapest. Using the final
    model's ensemble would inflate the score, since every test group helped to choose it.
    """
    fused = (fuse_each_fold(data, [s.within(cost) for s in selections]) for cost in final.costs)
    return [evaluate(data["samples"], data["folds"], each, data["unit"]).scores for each in fused]


def plan_front_scores(
    ensembles: list[PlannedEnsemble], final: PlannedEnsemble
) -> Ref[list[dict[str, Any]]] | None:
    """Plan the held-out score at each cost of the members' front, if members are selected."""
    if not final.selection:
        return None
    scored = delayed(score_front, uses=final.rule)(
        selections=value_of([ensemble.selection for ensemble in ensembles if ensemble.selection]),
        final=value_of(final.selection),
        **fold_predictions(ensembles, [ensemble.out_of_fold() for ensemble in ensembles]),
    )
    seconds = 0.1 * len(final.members)
    return final.layout.graph.add(scored, "Score the front", Phase.SCORE, seconds=seconds)


def with_fewer_features(resolved: ResolvedExperiment) -> dict[str, ResolvedExperiment]:
    """Return copies of the experiment that halve `search.max_share` in turn, by share."""
    experiment, copies = resolved.experiment, {}
    if any(member.select == "distil" for member in experiment.ensemble.values()):
        for share in (experiment.search.max_share / 2**n for n in range(1, HALVINGS + 1)):
            search = experiment.search.model_copy(update={"max_share": share})
            changed = experiment.model_copy(update={"search": search})
            copies[f"{share:g}"] = resolved._replace(experiment=changed)
    return copies
