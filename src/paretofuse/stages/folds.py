"""Stages that turn the manifest's columns into folds."""

from dataclasses import replace

import numpy as np

from paretofuse.errors import InputError
from paretofuse.evaluation.folds import inner_splits, partition
from paretofuse.evaluation.overlap import with_overlap
from paretofuse.values import NO_LABEL, Fold, Ints, Samples, Split


def encode_samples(
    labels: list[str],
    groups: list[str] | None,
    parts: list[str] | None,
    memberships: list[list[float]] | None = None,
) -> Samples:
    classes, label_codes = np.unique(labels, return_inverse=True)
    shares = None if memberships is None else np.array(memberships)
    if groups is None:
        return Samples(classes.tolist(), label_codes, [], None, parts, shares)
    names, group_codes = np.unique(groups, return_inverse=True)
    return Samples(classes.tolist(), label_codes, names.tolist(), group_codes, parts, shares)


def computed_fold(
    samples: Samples, number: int, n_folds: int, inner_folds: int, repeat: int = 0
) -> Fold:
    tested = partition(samples.labels, samples.groups, n_folds, repeat) == number - 1
    train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    return _fold(samples, str(number), train, test, inner_folds, repeat)


def given_fold(samples: Samples, name: str, inner_folds: int, repeat: int = 0) -> Fold:
    tested = np.array(samples.parts) == name
    train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    return _fold(samples, name, train, test, inner_folds, repeat)


def final_fold(samples: Samples, inner_folds: int) -> Fold:
    """The fold that trains on every sample, and so gives the deployable model."""
    rows = np.arange(len(samples.labels))
    return _fold(samples, "final", rows, rows[:0], inner_folds)


def official_split(samples: Samples, inner_folds: int, repeat: int = 0) -> Fold:
    """Fit on train, choose on dev, and score test.

    A rule could never predict a class that dev lacks, so then folds of train take its place.
    """
    parts = np.array(samples.parts)
    train, dev, test = (np.flatnonzero(parts == part) for part in ("train", "dev", "test"))
    is_whole = np.isin(samples.labels[train], samples.labels[dev]).all()
    inner = [Split(train, dev)] if is_whole else inner_folds
    return _fold(samples, "test", train, test, inner, repeat)


def overlapping_fold(fold: Fold, overlap: float, seed: int) -> Fold:
    """Each training set shared out, the inner ones too, so that inner scores stay held-out."""
    outer, *inner = (
        with_overlap(split, fold.labels, fold.groups, overlap, seed)
        for split in (fold.outer, *fold.inner)
    )
    return replace(fold, outer=outer, inner=inner)


def _fold(
    samples: Samples, name: str, train: Ints, test: Ints, inner: int | list[Split], repeat: int = 0
) -> Fold:
    labels = samples.labels.copy()
    labels[test] = NO_LABEL
    if isinstance(inner, int):
        inner = inner_splits(train, labels, samples.groups, inner, repeat)
    if not inner:
        raise InputError(
            f"Fold {name} leaves one group to train on, and choices need two. "
            "Add groups, or hold out fewer at a time."
        )
    shares = samples.memberships
    known = None if shares is None else shares * (labels != NO_LABEL)[:, None]
    outer, n_classes = Split(train, test), len(samples.classes)
    return Fold(name, n_classes, labels, samples.groups, outer, inner, known, samples.times)
