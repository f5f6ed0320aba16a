"""What the searches and the members agree on: which rows and columns a learner gets."""

import numpy as np

from paretofuse.errors import InputError
from paretofuse.learners.holdout import Holdout
from paretofuse.model.inference import learner_input, usable
from paretofuse.values import Dataset, Fold, Front, Ints, Reduction, Split


def training_rows(fold: Fold, split: Split, datasets: list[Dataset]) -> Ints:
    rows = split.among(usable(datasets)).train
    if len(np.unique(fold.labels[rows])) < 2:
        raise InputError(
            "a training set holds fewer than two classes. Each class needs several groups "
            "that have this member's modalities: add some, or leave a sparse modality out of "
            "`use`. A sequence with fewer steps than `window` or `states` does not count."
        )
    return rows


def chosen_columns(selection: Front | None, inner: int | None = None) -> Ints | None:
    """An inner split has its own, if the search was repeated without that split's test groups."""
    if selection is None:
        return None
    if inner is None or selection.inner_choices is None:
        return np.flatnonzero(selection.chosen)
    return np.flatnonzero(selection.inner_choices[inner])


def inner_holdouts(
    fold: Fold, datasets: list[Dataset], reductions: list[Reduction], columns: Ints | None = None
) -> list[Holdout]:
    # Numbered among the training classes, so that a class seen only in testing changes nothing.
    labels = np.searchsorted(np.unique(fold.labels[fold.labels >= 0]), fold.labels)
    holdouts = []
    for number, split in enumerate(fold.inner):
        reducers = [reduction.inner[number] for reduction in reductions]
        train, test = training_rows(fold, split, datasets), split.among(usable(datasets)).test
        x_train, x_test = (learner_input(datasets, reducers, columns, r) for r in (train, test))
        holdouts.append(Holdout(x_train, labels[train], x_test, labels[test]))
    if not any(len(holdout.y_test) for holdout in holdouts):
        raise InputError("no dev sample has all of this member's modalities. Add some that do.")
    return holdouts
