"""Held-out scores of what a user might deploy instead: fewer modalities, or a cheaper team."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from paretofuse.errors import InputError
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import RULES
from paretofuse.model.member import member_profiles
from paretofuse.stages.fusion import fuse
from paretofuse.stages.scores import evaluate
from paretofuse.values import Dataset, Evaluation, Fold, Front, Profiles, Samples, Tested, Timing


def without_each(
    samples: Samples,
    folds: list[Fold],
    datasets: dict[str, Dataset],
    members: list[list[Tested]],
    fusions: list[Tested],
    selections: list[Front | None],
    inputs: list[list[str]],
    timing: dict[str, Any],
    unit: str,
) -> dict[str, dict[str, Any]]:
    """For each modality, the scores of the very same models if no test sample has it."""

    def answer(
        absent: str, fold: Fold, team: list[Tested], fusion: Tested, kept: Front | None
    ) -> Tested:
        lacking = datasets | {
            absent: replace(datasets[absent], present=np.zeros_like(datasets[absent].present))
        }
        answers = [
            member_profiles(
                member.model, [lacking[n] for n in own], fold.outer.test, fold.n_classes
            )
            if absent in own
            else member.test
            for member, own in zip(team, inputs, strict=True)
        ]
        answers = list(compress(answers, kept.solutions[-1])) if kept else answers
        rule = fusion.model.restore(RULES.build(fusion.model.name, fusion.model.settings))
        order = Timing(**timing)
        return Tested(None, temporal.apply(rule, temporal.line_up(answers, order), order))

    by_fold = list(zip(folds, members, fusions, selections, strict=True))
    return {
        name: evaluate(samples, folds, [answer(name, *each) for each in by_fold], unit).scores
        for name in datasets
    }


def fused_alone(
    samples: Samples,
    folds: list[Fold],
    members: list[list[Tested]],
    out_of_fold: list[list[Profiles]],
    schemes: list[dict[str, Any]],
    unit: str,
) -> Evaluation | None:
    """Some of a team, fused. None if the rule has nothing of theirs to learn from, as when a
    dev split lacks their modality: the whole team can still be trained."""
    try:
        by_fold = zip(folds, members, out_of_fold, schemes, strict=True)
        fused = [fuse(fold, team, profiles, **scheme) for fold, team, profiles, scheme in by_fold]
    except InputError:
        return None
    return evaluate(samples, folds, fused, unit)


def along_the_front(
    samples: Samples,
    folds: list[Fold],
    members: list[list[Tested]],
    out_of_fold: list[list[Profiles]],
    selections: list[Front],
    schemes: list[dict[str, Any]],
    final: Front,
    unit: str,
) -> list[dict[str, Any]]:
    """For each point of the final model's front, the score of setting its cost as the budget.

    Each fold takes the best team within it from its own front, or else its cheapest. The point's
    own team would flatter the score, for every test group had a say in it.
    """

    def within(budget: float, front: Front) -> Front:
        return replace(front, solutions=front.solutions[: max(1, (front.sizes <= budget).sum())])

    points = []
    for budget in final.sizes:
        fused = [
            fuse(fold, team, profiles, within(budget, front), **scheme)
            for fold, team, profiles, front, scheme in zip(
                folds, members, out_of_fold, selections, schemes, strict=True
            )
        ]
        points.append(evaluate(samples, folds, fused, unit).scores)
    return points
