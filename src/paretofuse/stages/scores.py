"""Stages that score held-out predictions. Only these see the outer test labels."""

import numpy as np

from paretofuse.evaluation.scores import summarise
from paretofuse.values import Evaluation, Fold, Profiles, Samples, Tested


def evaluate(samples: Samples, folds: list[Fold], systems: list[Tested]) -> Evaluation:
    """Pool what each fold's member or fuser said about that fold's test rows."""
    return _pool(samples, folds, [system.test.pooled() for system in systems])


def evaluate_majority(samples: Samples, folds: list[Fold]) -> Evaluation:
    """Always answer with the class that is commonest in training."""
    answers = []
    for fold in folds:
        counts = np.bincount(fold.labels[fold.outer.train], minlength=fold.n_classes)
        answers.append(Profiles.of(np.tile(counts / counts.sum(), (1, len(fold.outer.test), 1))))
    return _pool(samples, folds, answers)


def _pool(samples: Samples, folds: list[Fold], answers: list[Profiles]) -> Evaluation:
    rows = np.concatenate([fold.outer.test for fold in folds])
    names = [fold.name for fold in folds for _ in fold.outer.test]
    order = np.argsort(rows)
    rows, pooled = rows[order], Profiles.join(answers, axis=1).take(order)
    groups = None if samples.groups is None else samples.groups[rows]
    scores = summarise(samples.labels[rows], pooled.votes[0], groups, len(samples.classes))
    return Evaluation(rows, [names[at] for at in order], pooled.proba[0], pooled.votes[0], scores)
