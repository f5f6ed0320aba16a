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
from paretofuse.pipeline.ensembles import PlannedEnsemble
from paretofuse.pipeline.fusion import SchemeSettings, fuse, timing_of
from paretofuse.pipeline.scores import evaluate
from paretofuse.values import Dataset, Evaluation, FitResult, Fold, Front, Profiles, Samples, Timing

HALVINGS = 3


def without_each(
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


def fused_alone(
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


def along_the_front(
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
    scored = delayed(without_each, uses=experiment.fusion)(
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


def plan_each_modality(ensembles: list[PlannedEnsemble]) -> dict[str, Ref[Evaluation | None]]:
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
        scored = delayed(fused_alone, uses=rule)(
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


def plan_along_the_front(
    ensembles: list[PlannedEnsemble], final: PlannedEnsemble
) -> Ref[list[dict[str, Any]]] | None:
    if not final.selection:
        return None
    layout = final.layout
    scored = delayed(along_the_front, uses=final.rule)(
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


def smaller(resolved: ResolvedExperiment) -> dict[str, ResolvedExperiment]:
    """Return the same experiment with ever fewer features, by `search.max_share`."""
    experiment, found = resolved.experiment, {}
    if any(member.select == "distil" for member in experiment.ensemble.values()):
        for share in (experiment.search.max_share / 2**n for n in range(1, HALVINGS + 1)):
            search = experiment.search.model_copy(update={"max_share": share})
            changed = experiment.model_copy(update={"search": search})
            found[f"{share:g}"] = resolved._replace(experiment=changed)
    return found
