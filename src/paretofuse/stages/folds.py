"""Stages that turn the manifest's columns into folds."""

import numpy as np

from paretofuse.errors import InputError
from paretofuse.evaluation.folds import inner_splits, partition
from paretofuse.values import NO_LABEL, Fold, Ints, Samples, Split


def encode_samples(labels: list[str], groups: list[str] | None, parts: list[str] | None) -> Samples:
    classes, label_codes = np.unique(labels, return_inverse=True)
    if groups is None:
        return Samples(classes.tolist(), label_codes, [], None, parts)
    names, group_codes = np.unique(groups, return_inverse=True)
    return Samples(classes.tolist(), label_codes, names.tolist(), group_codes, parts)


def computed_fold(samples: Samples, number: int, n_folds: int, inner_folds: int) -> Fold:
    tested = partition(samples.labels, samples.groups, n_folds) == number - 1
    return _fold(samples, str(number), np.flatnonzero(~tested), np.flatnonzero(tested), inner_folds)


def given_fold(samples: Samples, name: str, inner_folds: int) -> Fold:
    tested = np.array(samples.parts) == name
    return _fold(samples, name, np.flatnonzero(~tested), np.flatnonzero(tested), inner_folds)


def final_fold(samples: Samples, inner_folds: int) -> Fold:
    """The fold that trains on every sample, and so gives the deployable model."""
    rows = np.arange(len(samples.labels))
    return _fold(samples, "final", rows, rows[:0], inner_folds)


def official_split(samples: Samples, inner_folds: int) -> Fold:
    """Fit on train, choose on dev if there is one, and score test."""
    parts = np.array(samples.parts)
    train, dev, test = (np.flatnonzero(parts == part) for part in ("train", "dev", "test"))
    return _fold(samples, "test", train, test, [Split(train, dev)] if len(dev) else inner_folds)


def _fold(samples: Samples, name: str, train: Ints, test: Ints, inner: int | list[Split]) -> Fold:
    labels = samples.labels.copy()
    labels[test] = NO_LABEL
    if isinstance(inner, int):
        inner = inner_splits(train, labels, samples.groups, inner)
    if not inner:
        raise InputError(
            f"Fold {name} leaves one group to train on, and choices need two. "
            "Add groups, or hold out fewer at a time."
        )
    return Fold(name, len(samples.classes), labels, samples.groups, Split(train, test), inner)
