"""Stages that score held-out predictions. Only these see the outer test labels."""

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.pipeline.layout import Layout
from paretofuse.targets.base import Difference, HeldOut
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Evaluation, FitResult, Fold, Profiles, Samples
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
        folds=value_of([fold.ref for fold in layout.tested]),
        systems=value_of(systems),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE, seconds=0.03)


def plan_trivial(layout: Layout) -> Ref[Evaluation]:
    scored = delayed(evaluate_trivial)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.tested]),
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
