"""Wrappers: classifiers that are fitted on a mask's columns to tell how good the mask is.

A wrapper is built once for a list of splits, and then asked about some of them at a time. A
`Predictor` takes a mask's columns, and returns the predictions for one split.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier

from paretofuse.learners.holdout import Holdout
from paretofuse.learners.sklearn_names import ADDRESSES, build_classifier, with_seed
from paretofuse.search.feature_selection import Wrapper, racing_fitness
from paretofuse.search.neighbours import Neighbours
from paretofuse.search.problem import Fitness
from paretofuse.values import NO_LABEL, Bools, Floats, Ints

Predictor = Callable[[Ints], Ints]

RIDGE_PENALTY = 1.0
MAX_CACHED_GRAM_SIZE = 1024  # 8 MB for each split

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
    prunes = True
    if isinstance(learner, str) and learner in ADDRESSES:
        learner = build_classifier(learner, params)
    match learner:
        case "mlp":
            from paretofuse.device import on_gpu

            # A GPU takes as long for a few networks as for all, so two rounds would cost double.
            predict, prunes = network(splits, seed, hidden, epochs, rate), not on_gpu()
        case "knn":
            predict = Neighbours(splits)
        case "ridge":
            predict = one_by_one([ridge(split) for split in splits])
        case BaseEstimator() if is_classifier(learner):
            predict = one_by_one([estimator(split, learner, seed, classes) for split in splits])
        case _:
            raise ValueError(
                f"learner is {learner!r}. Use 'mlp', 'knn', 'ridge' or a scikit-learn classifier."
            )
    return racing_fitness(predict, [split.y_test for split in splits], metric, prunes)


def network(splits: Sequence[Holdout], seed: int, hidden: int, epochs: int, rate: float) -> Wrapper:
    """Return a wrapper that trains an MLP for each mask. It is the only one to need torch."""
    from paretofuse.learners.trainer import Candidate, Trainer, stacks

    trainer = Trainer(splits, seed)

    def predict(masks: Bools, which: slice) -> Ints:
        candidates = [Candidate(np.flatnonzero(mask), hidden) for mask in masks]
        predicted = np.empty((len(masks), sum(len(split.y_test) for split in splits[which])), int)
        for places, stack in stacks(trainer.of_splits(which), candidates):
            predicted[places] = stack.fit(epochs, rate).decide()
        return predicted

    return predict


def one_by_one(predictors: Sequence[Predictor]) -> Wrapper:
    """Return a wrapper that calls each split's predictor for each mask in turn."""

    def predict(masks: Bools, which: slice) -> Ints:
        subsets, chosen = map(np.flatnonzero, masks), predictors[which]
        return np.array([np.concatenate([fit(kept) for fit in chosen]) for kept in subsets])

    return predict


def ridge(split: Holdout) -> Predictor:
    """Return a predictor by ridge regression on ±1 targets, solved in primal or dual form."""
    centred = split.centred()
    train, test = centred.x_train.T, centred.x_test.T
    classes = np.unique(split.y_train)
    targets = np.where(split.y_train[:, None] == classes, 1.0, -1.0)
    offset = targets.mean(axis=0)
    targets -= offset
    moments = train @ targets
    full_gram = train @ train.T if len(train) <= MAX_CACHED_GRAM_SIZE else None

    def penalised(gram: Floats, right: Floats) -> Floats:
        gram.flat[:: len(gram) + 1] += RIDGE_PENALTY
        return np.linalg.solve(gram, right)

    def predict(columns: Ints) -> Ints:
        if full_gram is not None and len(columns) <= len(targets):
            weights = penalised(full_gram[columns][:, columns], moments[columns])
        elif len(kept := train[columns]) <= len(targets):
            weights = penalised(kept @ kept.T, moments[columns])
        else:
            weights = kept @ penalised(kept.T @ kept, targets)
        return classes[(test[columns].T @ weights + offset).argmax(axis=1)]

    return predict


def estimator(
    split: Holdout, classifier: Any, seed: int, classes: NDArray[Any] | None
) -> Predictor:
    """Return a predictor that fits a scikit-learn classifier, and gives `NO_LABEL` if that fails.

    It is given the labels as `classes` names them, since its `class_weight` may refer to those.
    """
    labels = np.arange(split.y_train.max() + 1) if classes is None else classes
    template = with_seed(clone(classifier), seed)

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
