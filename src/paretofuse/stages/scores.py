"""Stages that score held-out predictions. Only these see the outer test labels."""

import numpy as np

from paretofuse.evaluation.scores import METRICS, pooled_by_unit, score, summarise
from paretofuse.values import Evaluation, Fold, Profiles, Samples, Tested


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
    # Without groups, the repeats of one sample are resampled together.
    groups = scored if samples.groups is None else samples.groups[scored]
    scores = summarise(truth, votes, groups, n_classes)
    if samples.groups is None:
        del scores["groups"]
    n_repeats = len(scored) // len(np.unique(scored))
    repeats = list(zip(np.split(truth, n_repeats), np.split(votes, n_repeats), strict=True))
    scores["repeats"] = [{m: score(*repeat, m) for m in METRICS} for repeat in repeats]

    rows, first = np.unique(np.concatenate([fold.outer.test for fold in folds]), return_index=True)
    names = [fold.name for fold in folds for _ in fold.outer.test]
    pooled = Profiles.join([each for each, _ in decided], axis=1).take(first)
    return Evaluation(rows, [names[at] for at in first], pooled.proba[0], pooled.votes[0], scores)
