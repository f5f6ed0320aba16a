"""Fitness functions: a batch of candidates in, their pooled held-out scores out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from paretofuse.evaluation.scores import score
from paretofuse.learners.holdout import Holdout
from paretofuse.learners.names import ADDRESSES, build_classifier
from paretofuse.search import wrappers
from paretofuse.search.neighbours import Neighbours
from paretofuse.search.racing import Entries, Wrapper, raced
from paretofuse.values import Floats, Ints


def subset_fitness(
    splits: Sequence[Holdout],
    learner: Any,
    metric: str,
    seed: int,
    classes: Any = None,
    params: dict[str, Any] | None = None,
    **network: Any,
) -> Callable[[Entries], Floats]:
    predict: Wrapper
    gives_up = True
    if isinstance(learner, str) and learner in ADDRESSES:
        learner = build_classifier(learner, params)
    match learner:
        case "mlp":
            from paretofuse.device import on_gpu

            # A GPU takes as long for a few networks as for all, so two rounds would cost double.
            predict, gives_up = wrappers.network(splits, seed, **network), not on_gpu()
        case "knn":
            predict = Neighbours(splits)
        case "ridge":
            predict = wrappers.one_by_one([wrappers.ridge(split) for split in splits])
        case BaseEstimator() if is_classifier(learner):
            predictors = [wrappers.estimator(split, learner, seed, classes) for split in splits]
            predict = wrappers.one_by_one(predictors)
        case _:
            raise ValueError(
                f"learner is {learner!r}. Use 'mlp', 'knn', 'ridge' or a scikit-learn classifier."
            )
    return raced(predict, [split.y_test for split in splits], metric, gives_up)


def design_fitness(
    splits: Sequence[Holdout], epochs: int, rate: float, metric: str, seed: int
) -> Callable[[Ints], Floats]:
    """For each number of hidden units, the score after each epoch: (widths, epochs).

    A network is seeded by its width alone, so one long run scores every shorter one on the way.
    """
    from paretofuse.device import our_kernels  # the other fitness may need no torch
    from paretofuse.learners.trainer import Candidate, Trainer, stacks

    trainer = Trainer(splits, seed)
    truth = np.concatenate([split.y_test for split in splits])
    columns = np.arange(trainer.n_features)

    @our_kernels()
    def fitness(widths: Ints) -> Floats:
        curves = np.empty((len(widths), epochs))
        for places, stack in stacks(trainer, [Candidate(columns, int(width)) for width in widths]):
            for epoch in stack.train(epochs, rate):
                curves[places, epoch - 1] = score(truth, stack.decide(), metric)
        return curves

    return fitness
