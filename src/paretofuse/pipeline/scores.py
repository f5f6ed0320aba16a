"""Held-out scores of what a user might deploy instead: fewer modalities, or a cheaper ensemble."""

from dataclasses import replace
from itertools import compress
from typing import Any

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


def evaluate(
    samples: Samples, folds: list[Fold], systems: list[FitResult], unit: str
) -> Evaluation:
    """Pool what each fold's member or fuser said about that fold's test rows."""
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
    """The headline's score less each other's, with an interval that pairs them group by group."""
    compare = TARGETS[samples.target].difference
    return {name: compare(samples, r, headline, metric) for name, r in others.items() if r}


def _pool(samples: Samples, folds: list[Fold], answers: list[Profiles], unit: str) -> Evaluation:
    """The scores pool all repeats, which gives their mean. The predictions are the first one's."""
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
    """`systems` has the member or fuser of each outer fold."""
    scored = delayed(evaluate)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.outer]),
        systems=value_of(systems),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE, seconds=0.03)


def plan_trivial(layout: Layout) -> Ref[Evaluation]:
    scored = delayed(evaluate_trivial)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.outer]),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE)


def plan_differences(
    layout: Layout, headline: Ref[Evaluation], others: list[Ref[Evaluation | None]], metric: str
) -> Ref[dict[str, Difference]]:
    compared = delayed(differences)(
        samples=value_of(layout.samples),
        headline=value_of(headline),
        others=value_of({str(other): other for other in others}),
        metric=metric,
    )
    return layout.graph.add(compared, "Compare scores", Phase.SCORE, seconds=0.03 * len(others))


HALVINGS = 3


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
    """For each modality, the scores of the very same models if no test sample has it."""

    def answer(
        absent: str, fold: Fold, ensemble: list[FitResult], fusion: FitResult, kept: Front | None
    ) -> FitResult:
        lacking = datasets | {
            absent: replace(datasets[absent], present=np.zeros_like(datasets[absent].present))
        }
        answers = [
            member_profiles(
                member.model, [lacking[n] for n in own], fold.outer.test, fold.n_classes
            )
            if absent in own
            else member.test
            for member, own in zip(ensemble, inputs, strict=True)
        ]
        answers = list(compress(answers, kept.chosen)) if kept else answers
        rule = fusion.model.restore(RULES.build(fusion.model.name, fusion.model.settings))
        order = Timing(**timing)
        return FitResult(None, temporal.apply(rule, temporal.line_up(answers, order), order))

    by_fold = list(zip(folds, members, fusions, selections, strict=True))
    return {
        name: evaluate(samples, folds, [answer(name, *each) for each in by_fold], unit).scores
        for name in datasets
    }


def score_subset(
    samples: Samples,
    folds: list[Fold],
    members: list[list[FitResult]],
    out_of_fold: list[list[Profiles]],
    schemes: list[SchemeSettings],
    unit: str,
) -> Evaluation | None:
    """Some of an ensemble, fused. None if the rule has nothing of theirs to learn from, as when a
    dev split lacks their modality: the whole ensemble can still be trained."""
    try:
        by_fold = zip(folds, members, out_of_fold, schemes, strict=True)
        fused = [
            fuse(fold, ensemble, profiles, scheme) for fold, ensemble, profiles, scheme in by_fold
        ]
    except InputError:
        return None
    return evaluate(samples, folds, fused, unit)


def score_front(
    samples: Samples,
    folds: list[Fold],
    members: list[list[FitResult]],
    out_of_fold: list[list[Profiles]],
    selections: list[Front],
    schemes: list[SchemeSettings],
    final: Front,
    unit: str,
) -> list[dict[str, Any]]:
    """For each point of the final model's front, the score of setting its cost as the budget.

    Each fold takes the best ensemble within it from its own front, or else its cheapest. The
    point's own ensemble would flatter the score, for every test group had a say in it.
    """

    points = []
    for budget in final.costs:
        fused = [
            fuse(fold, ensemble, profiles, scheme, front.within(budget))
            for fold, ensemble, profiles, front, scheme in zip(
                folds, members, out_of_fold, selections, schemes, strict=True
            )
        ]
        points.append(evaluate(samples, folds, fused, unit).scores)
    return points


def plan_without_each(ensembles: list[PlannedEnsemble]) -> Ref[dict[str, dict[str, Any]]] | None:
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


def plan_unimodal_scores(ensembles: list[PlannedEnsemble]) -> dict[str, Ref[Evaluation | None]]:
    """Plan the score of fusing each modality's own members, if it has several.

    Fusing learners gains something even on one modality, which must not pass for another's help.
    """
    experiment, layout, rule, found = (
        ensembles[0].experiment,
        ensembles[0].layout,
        ensembles[0].rule,
        {},
    )
    for modality in experiment.used:
        own = [member.inputs == [modality] for member in experiment.ensemble.values()]
        if not 1 < sum(own) < len(own):
            continue
        scored = delayed(score_subset, uses=rule)(
            samples=value_of(layout.samples),
            folds=value_of([ensemble.fold.ref for ensemble in ensembles]),
            members=value_of([list(compress(ensemble.fitted(), own)) for ensemble in ensembles]),
            out_of_fold=value_of(
                [list(compress(ensemble.fuser_inputs(), own)) for ensemble in ensembles]
            ),
            schemes=[ensemble.scheme() for ensemble in ensembles],
            unit=layout.unit,
        )
        seconds = len(ensembles) * rule.seconds(layout.corpus.n_rows)
        step = "Score each modality alone"
        found[modality] = layout.graph.add(scored, step, Phase.SCORE, seconds=seconds)
    return found


def plan_front_scores(
    ensembles: list[PlannedEnsemble], final: PlannedEnsemble
) -> Ref[list[dict[str, Any]]] | None:
    if not final.selection:
        return None
    layout = final.layout
    scored = delayed(score_front, uses=final.rule)(
        samples=value_of(layout.samples),
        folds=value_of([ensemble.fold.ref for ensemble in ensembles]),
        members=value_of([ensemble.fitted() for ensemble in ensembles]),
        out_of_fold=value_of([ensemble.out_of_fold() for ensemble in ensembles]),
        selections=value_of([ensemble.selection for ensemble in ensembles if ensemble.selection]),
        schemes=[ensemble.scheme() for ensemble in ensembles],
        final=value_of(final.selection),
        unit=layout.unit,
    )
    return layout.graph.add(
        scored, "Score the front", Phase.SCORE, seconds=0.1 * len(final.members)
    )


def with_fewer_features(resolved: ResolvedExperiment) -> dict[str, ResolvedExperiment]:
    """Return the same experiment with ever fewer features, by `search.max_share`."""
    experiment, found = resolved.experiment, {}
    if any(member.select == "distil" for member in experiment.ensemble.values()):
        for share in (experiment.search.max_share / 2**n for n in range(1, HALVINGS + 1)):
            search = experiment.search.model_copy(update={"max_share": share})
            changed = experiment.model_copy(update={"search": search})
            found[f"{share:g}"] = resolved._replace(experiment=changed)
    return found
