"""Wrappers: classifiers that are fitted on a mask's columns to tell how good the mask is.

A wrapper is built once for a list of splits, and then asked about some of them at a time.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from paretofuse.learners.holdout import Holdout
from paretofuse.learners.names import seeded
from paretofuse.search.racing import Wrapper
from paretofuse.values import NO_LABEL, Bools, Floats, Ints

# Given a mask's columns, one split's predictions.
Predictor = Callable[[Ints], Ints]

RIDGE_PENALTY = 1.0
MOST_FEATURES_IN_A_GRAM = 1024  # 8 MB for each split

logger = logging.getLogger(__name__)


def network(
    splits: Sequence[Holdout], seed: int, hidden: int = 16, epochs: int = 100, rate: float = 0.01
) -> Wrapper:
    from paretofuse.learners.trainer import (
        Candidate,
        Trainer,
        stacks,  # the other wrappers need no torch
    )

    trainer = Trainer(splits, seed)

    def predict(masks: Bools, which: slice) -> Ints:
        candidates = [Candidate(np.flatnonzero(mask), hidden) for mask in masks]
        predicted = np.empty((len(masks), sum(len(split.y_test) for split in splits[which])), int)
        for places, stack in stacks(trainer.of_splits(which), candidates):
            predicted[places] = stack.fit(epochs, rate).decide()
        return predicted

    return predict


def one_by_one(predictors: Sequence[Predictor]) -> Wrapper:
    def predict(masks: Bools, which: slice) -> Ints:
        subsets, asked = map(np.flatnonzero, masks), predictors[which]
        return np.array([np.concatenate([each(kept) for each in asked]) for kept in subsets])

    return predict


def ridge(split: Holdout) -> Predictor:
    """Ridge regression on ±1 targets, solved in the smaller of its primal and dual forms."""
    centred = split.centred()
    train, test = centred.x_train.T, centred.x_test.T
    classes = np.unique(split.y_train)
    targets = np.where(split.y_train[:, None] == classes, 1.0, -1.0)
    offset = targets.mean(axis=0)
    targets -= offset
    moments = train @ targets
    whole = train @ train.T if len(train) <= MOST_FEATURES_IN_A_GRAM else None

    def penalised(gram: Floats, right: Floats) -> Floats:
        gram.flat[:: len(gram) + 1] += RIDGE_PENALTY
        return np.linalg.solve(gram, right)

    def predict(columns: Ints) -> Ints:
        if whole is not None and len(columns) <= len(targets):
            weights = penalised(whole[columns][:, columns], moments[columns])
        elif len(known := train[columns]) <= len(targets):
            weights = penalised(known @ known.T, moments[columns])
        else:
            weights = known @ penalised(known.T @ known, targets)
        return classes[(test[columns].T @ weights + offset).argmax(axis=1)]

    return predict


def estimator(
    split: Holdout, classifier: Any, seed: int, classes: NDArray[Any] | None
) -> Predictor:
    """Any scikit-learn classifier. Where it cannot be fitted, it decides nothing.

    It is given the labels as `classes` names them, for its `class_weight` may refer to those.
    """
    labels = np.arange(split.y_train.max() + 1) if classes is None else classes
    template = seeded(clone(classifier), seed)

    def predict(columns: Ints) -> Ints:
        try:
            fitted = clone(template).fit(split.x_train[:, columns], labels[split.y_train])
            return np.searchsorted(labels, fitted.predict(split.x_test[:, columns]))
        except (ValueError, ArithmeticError) as error:
            if isinstance(error, TypeError):  # scikit-learn's error for a bad parameter is both
                raise
            logger.warning("%r fails on %d features: %s", classifier, len(columns), error)
            return np.full(len(split.y_test), NO_LABEL)

    return predict
