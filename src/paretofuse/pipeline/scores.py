"""Stages that score held-out predictions. Only these see the outer test labels."""

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.evaluation.events import event_scores
from paretofuse.evaluation.probabilities import judge
from paretofuse.evaluation.scores import (
    paired_difference,
    pooled_by_unit,
    summarise,
)
from paretofuse.pipeline.layout import Layout
from paretofuse.targets.metrics import HIT_RATES, METRICS
from paretofuse.values import Evaluation, Fold, Ints, Profiles, Samples, Tested
from paretofuse.values.frames import breaks

Difference = tuple[float, list[float] | None]  # and its interval


def evaluate(samples: Samples, folds: list[Fold], systems: list[Tested], unit: str) -> Evaluation:
    """Pool what each fold's member or fuser said about that fold's test rows."""
    evaluation = _pool(samples, folds, [system.test.pooled() for system in systems], unit)
    shares, sizes = [s.fallback_share for s in systems], [len(f.outer.test) for f in folds]
    evaluation.scores["fallback_share"] = np.average(shares, weights=sizes)
    return evaluation


def evaluate_majority(samples: Samples, folds: list[Fold], unit: str) -> Evaluation:
    """Always answer with the class that is commonest in training."""
    answers = []
    for fold in folds:
        rows = fold.outer.train
        if (units := fold.units(rows, unit)) is not None:
            rows = rows[np.unique(units, return_index=True)[1]]
        counts = np.bincount(fold.labels[rows], minlength=fold.n_classes)
        answers.append(Profiles.of(np.tile(counts / counts.sum(), (1, len(fold.outer.test), 1))))
    return _pool(samples, folds, answers, unit)


def differences(
    samples: Samples, headline: Evaluation, rivals: dict[str, Evaluation | None], metric: str
) -> dict[str, Difference]:
    """The headline's score less each rival's, with an interval that pairs them group by group."""
    truth, groups = samples.labels[headline.counted], _independent_units(samples, headline.counted)
    n_repeats = len(headline.scores["repeats"])
    return {
        name: paired_difference(
            truth, rival.votes, headline.votes, groups, HIT_RATES[metric], n_repeats
        )
        for name, rival in rivals.items()
        if rival
    }


def _independent_units(samples: Samples, rows: Ints) -> Ints:
    """A group's samples or, without groups, the repeats of one sample."""
    return rows if samples.groups is None else samples.groups[rows]


def _pool(samples: Samples, folds: list[Fold], answers: list[Profiles], unit: str) -> Evaluation:
    """The scores pool all repeats, which gives their mean. The predictions are the first one's."""
    decided = [
        pooled_by_unit(each, fold.units(fold.outer.test, unit))
        for fold, each in zip(folds, answers, strict=True)
    ]
    pairs = list(zip(folds, decided, strict=True))
    scored = np.concatenate([fold.outer.test[counted] for fold, (_, counted) in pairs])
    votes = np.concatenate([each.votes[0, counted] for each, counted in decided])
    truth, n_classes = samples.labels[scored], len(samples.classes)
    n_repeats = len(scored) // len(np.unique(scored))
    scores = summarise(truth, votes, _independent_units(samples, scored), n_classes, n_repeats)
    scores |= judge(truth, np.vstack([each.proba[0, counted] for each, counted in decided]))
    if samples.groups is None:
        del scores["groups"]
    if samples.times is not None:
        scores["events"] = event_scores(truth, votes, breaks(samples.times, scored), n_classes)
    repeats = list(zip(np.split(truth, n_repeats), np.split(votes, n_repeats), strict=True))
    scores["repeats"] = [{n: m.score(*repeat) for n, m in METRICS.items()} for repeat in repeats]

    rows, first = np.unique(np.concatenate([fold.outer.test for fold in folds]), return_index=True)
    names = [fold.name for fold in folds for _ in fold.outer.test]
    pooled = Profiles.join([each for each, _ in decided], axis=1).take(first)
    tested_in = [names[at] for at in first]
    return Evaluation(rows, tested_in, pooled.proba[0], pooled.votes[0], scores, scored, votes)


def plan_evaluation(layout: Layout, systems: list[Ref[Tested]]) -> Ref[Evaluation]:
    """`systems` has the member or fuser of each outer fold."""
    scored = delayed(evaluate)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.tested]),
        systems=value_of(systems),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE, seconds=0.03)


def plan_majority(layout: Layout) -> Ref[Evaluation]:
    scored = delayed(evaluate_majority)(
        samples=value_of(layout.samples),
        folds=value_of([fold.ref for fold in layout.tested]),
        unit=layout.unit,
    )
    return layout.graph.add(scored, "Score", Phase.SCORE)


def plan_differences(
    layout: Layout, headline: Ref[Evaluation], rivals: list[Ref[Evaluation | None]], metric: str
) -> Ref[dict[str, Difference]]:
    compared = delayed(differences)(
        samples=value_of(layout.samples),
        headline=value_of(headline),
        rivals=value_of({str(rival): rival for rival in rivals}),
        metric=metric,
    )
    return layout.graph.add(compared, "Compare scores", Phase.SCORE, seconds=0.03 * len(rivals))
