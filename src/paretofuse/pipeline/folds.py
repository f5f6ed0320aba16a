"""Splitting the samples into outer and inner folds, stratified by their `labels`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from paretofuse.engine.graph import Call, Graph, Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.evaluation.folds import inner_splits, partition, with_overlap
from paretofuse.experiment.protocol import EvaluationSettings
from paretofuse.inputs.corpus import Corpus
from paretofuse.values import NO_LABEL, Fold, Ints, Samples, Split

SEED_STRIDE = 1_000_003  # so that a repeat is not simply the next seed


def computed_fold(
    samples: Samples, number: int, n_folds: int, inner_folds: int, repeat: int = 0
) -> Fold:
    """Return outer fold `number`, counted from 1, of a stratified split by group."""
    is_test = partition(samples.labels, samples.groups, n_folds, repeat) == number - 1
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return _fold(samples, str(number), train, test, inner_folds, repeat)


def given_fold(samples: Samples, name: str, inner_folds: int, repeat: int = 0) -> Fold:
    """Return the outer fold that tests the samples which the manifest assigns to `name`."""
    is_test = np.array(samples.parts) == name
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return _fold(samples, name, train, test, inner_folds, repeat)


def final_fold(samples: Samples, inner_folds: int) -> Fold:
    """Return the fold that trains on every sample, and so gives the deployable model."""
    rows = np.arange(len(samples.labels))
    return _fold(samples, "final", rows, rows[:0], inner_folds)


def official_split(samples: Samples, inner_folds: int, repeat: int = 0) -> Fold:
    """Return the fold that fits on train, makes its choices on dev, and scores test.

    A rule could never predict a class that dev lacks, so then folds of train take its place.
    """
    parts = np.array(samples.parts)
    train, dev, test = (np.flatnonzero(parts == part) for part in ("train", "dev", "test"))
    is_whole = np.isin(samples.labels[train], samples.labels[dev]).all()
    inner = [Split(train, dev)] if is_whole else inner_folds
    return _fold(samples, "test", train, test, inner, repeat)


def overlapping_fold(fold: Fold, overlap: float, seed: int) -> Fold:
    """Divide each training set between the members and the fuser, with this overlap.

    The inner training sets are divided too, so that inner scores stay held-out.
    """
    outer, *inner = (
        with_overlap(split, fold.labels, fold.groups, overlap, seed)
        for split in (fold.outer, *fold.inner)
    )
    return replace(fold, outer=outer, inner=inner)


def _fold(
    samples: Samples, name: str, train: Ints, test: Ints, inner: int | list[Split], repeat: int = 0
) -> Fold:
    """Build a fold with its test labels hidden. `inner` gives its inner splits, or their number."""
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
    return Fold(
        name, n_classes, labels, samples.groups, outer, inner, known, samples.times, samples.target
    )


class PlannedFold(NamedTuple):
    """A reference to a fold, with the name that people see and the number of its repeat."""

    ref: Ref[Fold]
    name: str
    repeat: int = 0

    def seed(self, base: int) -> int:
        """Return a seed of this repeat's own, since its outer folds may equal another's."""
        return (base + self.repeat * SEED_STRIDE) % 2**32


def plan_folds(
    graph: Graph, corpus: Corpus, evaluation: EvaluationSettings, labelled: Ref[Samples]
) -> tuple[list[PlannedFold], PlannedFold]:
    """Return the outer folds of every repeat, and the fold that trains the deployable model."""
    samples, inner = value_of(labelled), evaluation.inner_folds
    n_folds = corpus.n_folds(evaluation.outer_folds)

    def outer_folds(repeat: int) -> dict[str, Call[Fold]]:
        if corpus.settings.split:
            split = delayed(official_split)(samples=samples, inner_folds=inner, repeat=repeat)
            return {"official split": split}
        if corpus.parts:
            return {
                f"fold {part}": delayed(given_fold)(
                    samples=samples, name=part, inner_folds=inner, repeat=repeat
                )
                for part in sorted(set(corpus.parts))
            }
        return {
            f"fold {number}": delayed(computed_fold)(
                samples=samples, number=number, n_folds=n_folds, inner_folds=inner, repeat=repeat
            )
            for number in range(1, n_folds + 1)
        }

    def planned(call: Call[Fold], name: str, repeat: int = 0) -> PlannedFold:
        name += f", repeat {repeat + 1}" if repeat else ""
        return PlannedFold(graph.add(call, "Split into folds", Phase.PREPARE), name, repeat)

    outer = [
        planned(call, name, repeat)
        for repeat in range(evaluation.repeats)
        for name, call in outer_folds(repeat).items()
    ]
    if corpus.settings.split:  # the model that is scored first is the one that is deployed
        return outer, outer[0]._replace(name="final model") if outer[1:] else outer[0]
    return outer, planned(delayed(final_fold)(samples=samples, inner_folds=inner), "final model")


def plan_overlap(graph: Graph, fold: PlannedFold, overlap: float, seed: int) -> PlannedFold:
    """Plan a copy of the fold whose training sets are divided between members and fuser."""
    shared = delayed(overlapping_fold)(fold=value_of(fold.ref), overlap=overlap, seed=seed)
    return fold._replace(ref=graph.add(shared, "Share out the training set", Phase.PREPARE))
