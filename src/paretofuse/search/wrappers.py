"""Wrappers: classifiers that are fitted on a mask's columns to tell how good the mask is.

A wrapper is built once for a list of splits, and then asked about some of them at a time.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier

from paretofuse.learners.holdout import Holdout
from paretofuse.learners.names import ADDRESSES, build_classifier, seeded
from paretofuse.search.feature_selection import Wrapper, raced
from paretofuse.search.neighbours import Neighbours
from paretofuse.search.problem import Fitness
from paretofuse.values import NO_LABEL, Bools, Floats, Ints

# Given a mask's columns, one split's predictions.
Predictor = Callable[[Ints], Ints]

RIDGE_PENALTY = 1.0
MOST_FEATURES_IN_A_GRAM = 1024  # 8 MB for each split

logger = logging.getLogger(__name__)


def subset_fitness(
    splits: Sequence[Holdout],
    learner: Any,
    metric: str,
    seed: int,
    classes: Any = None,
    params: dict[str, Any] | None = None,
    hidden: int = 16,
    epochs: int = 100,
    rate: float = 0.01,
) -> Fitness:
    """Return the fitness function of feature selection, which scores its batches of masks.

    Parameters
    ----------
    splits : the data on which each mask is fitted and scored.
    learner : "mlp", "knn", "ridge", or a scikit-learn classifier or its name.
    classes, params : a scikit-learn classifier's labels and, if it is named, its parameters.
    hidden, epochs, rate : the settings of "mlp".
    """
    predict: Wrapper
    gives_up = True
    if isinstance(learner, str) and learner in ADDRESSES:
        learner = build_classifier(learner, params)
    match learner:
        case "mlp":
            from paretofuse.device import on_gpu

            # A GPU takes as long for a few networks as for all, so two rounds would cost double.
            predict, gives_up = network(splits, seed, hidden, epochs, rate), not on_gpu()
        case "knn":
            predict = Neighbours(splits)
        case "ridge":
            predict = one_by_one([ridge(split) for split in splits])
        case BaseEstimator() if is_classifier(learner):
            predictors = [estimator(split, learner, seed, classes) for split in splits]
            predict = one_by_one(predictors)
        case _:
            raise ValueError(
                f"learner is {learner!r}. Use 'mlp', 'knn', 'ridge' or a scikit-learn classifier."
            )
    return raced(predict, [split.y_test for split in splits], metric, gives_up)


def network(splits: Sequence[Holdout], seed: int, hidden: int, epochs: int, rate: float) -> Wrapper:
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
