"""What a member's learner receives: reduced modalities, and the rows and columns to use."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from paretofuse.engine.graph import Graph, Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.evolution.catalog import SearchSettings
from paretofuse.experiment.schema import Experiment
from paretofuse.learners.catalog import LearnerSettings
from paretofuse.learners.holdout import Holdout
from paretofuse.model.inference import learner_input, usable
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.layout import Layout
from paretofuse.values import Dataset, Floats, Fold, Front, Ints, Reduction, Split
from paretofuse.values.arrays import resampled

STEPS_PER_SEQUENCE = 100  # what a learner's estimate of its time assumes
# A reducer of steps learns from evenly spaced ones: this many values, or this many steps if more.
MAX_VALUES, MIN_STEPS = 4_000_000, 2000


@dataclass(frozen=True)
class MemberSpec:
    """The settings and sizes that a member's stages are planned from.

    It holds nothing that leaves those stages unchanged, so that a sweep's cells can share them.
    """

    name: str
    member: LearnerSettings
    datasets: list[Ref[Dataset]]
    widths: list[int]
    n_samples: int
    inner_folds: int
    seed: int | None
    search: SearchSettings | None
    metric: str | None
    stepwise: bool

    @classmethod
    def of(cls, name: str, member: LearnerSettings, experiment: Experiment, layout: Layout) -> Self:
        """Gather what planning needs to know of one of the experiment's members."""
        searched, stepwise = member.searched, layout.target.is_sequential and member.stepwise
        return cls(
            name,
            member,
            [layout.inputs[modality] for modality in member.inputs],
            [experiment.modalities[modality].typical_width() for modality in member.inputs],
            layout.corpus.n_rows // (STEPS_PER_SEQUENCE if stepwise else 1),
            experiment.evaluation.inner_folds,
            experiment.seed if searched or member.seeded or member.reducer != "pca" else None,
            experiment.search if searched else None,
            experiment.evaluation.metric if searched else None,
            stepwise,
        )

    @property
    def width(self) -> int:
        """An estimate of the columns that its learner gets."""
        return sum(self.member.components or width for width in self.widths)

    @property
    def n_refits(self) -> int:
        """The total size of the inner training sets, in multiples of the outer one."""
        return self.inner_folds - 1


def fit_reduction(
    fold: Fold,
    dataset: Dataset,
    components: int | None,
    method: str = "pca",
    seed: int = 0,
    of_steps: bool = False,
) -> Reduction:
    """Fit the standardisation of a modality, and its reduction to `components` if given.

    It is refitted in each inner split, so that no inner score has seen its own test groups. With
    `of_steps` it learns from the steps of sequences rather than from their means.
    """
    from paretofuse.learners.reducer import fit_reducer

    of_steps = of_steps and dataset.offsets is not None  # frames are steps already
    trains = [split.among(dataset.present).train for split in (fold.outer, *fold.inner)]
    if min(map(len, trains)) < 2:
        raise InputError(
            "a training set has fewer than two samples with this modality. "
            "Add samples, or leave the modality out of `use`."
        )

    def table(rows: Ints) -> Floats:
        return _steps(dataset, rows) if of_steps else dataset.table(rows)

    if components is not None:
        # A mask refers to components by rank, so every split must have equally many.
        n_rows = min(dataset.lengths[rows].sum() if of_steps else len(rows) for rows in trains)
        components = int(min(components, n_rows - 1, MIN_STEPS if of_steps else n_rows))
        if method in ("pca", "oja"):
            components = min(components, table(trains[0][:1]).shape[1])
    outer, *inner = (fit_reducer(table(rows), components, method, seed) for rows in trains)
    return Reduction(outer, inner)


def _steps(dataset: Dataset, rows: Ints) -> Floats:
    """Return evenly spaced steps of these rows' sequences, few enough to bound the memory."""
    assert dataset.offsets is not None
    lengths = dataset.lengths[rows]
    steps = resampled(dataset.offsets[rows], lengths, lengths)
    count = min(len(steps), max(MIN_STEPS, MAX_VALUES // dataset.values.shape[1]))
    return dataset.values[steps[np.arange(count) * len(steps) // count]]


def plan_reductions(graph: Graph, spec: MemberSpec, fold: PlannedFold) -> list[Ref[Reduction]]:
    """Plan a reduction of each of a member's inputs, or none if it reads whole images."""
    member, is_online = spec.member, spec.member.reducer != "pca"
    if member.takes == "images":
        return []
    verb, seconds_per_value = ("Reduce", 5e-7) if member.components else ("Standardise", 3e-8)
    online_seconds = 0.5 * (1 + spec.inner_folds) if is_online else 0
    planned = []
    for name, dataset, width in zip(member.inputs, spec.datasets, spec.widths, strict=True):
        call = delayed(fit_reduction)(
            fold=value_of(fold.ref),
            dataset=value_of(dataset),
            components=member.components,
            method=member.reducer,
            seed=(spec.seed or 0) if is_online else 0,  # so that members can share a PCA
            of_steps=member.framing() is not None,
        )
        seconds = seconds_per_value * spec.n_samples * width + online_seconds
        planned.append(graph.add(call, f"{verb} {name}", Phase.PREPARE, fold.name, seconds=seconds))
    return planned


def training_rows(fold: Fold, split: Split, datasets: list[Dataset]) -> Ints:
    """Return the split's training rows that have all these datasets, given two classes or more."""
    rows = split.among(usable(datasets)).train
    if len(np.unique(fold.labels[rows])) < 2:
        raise InputError(
            "a training set holds fewer than two classes. Each class needs several groups "
            "that have this member's modalities: add some, or leave a sparse modality out of "
            "`use`. A sequence with fewer steps than `window` or `states` does not count."
        )
    return rows


def chosen_columns(selection: Front | None, inner: int | None = None) -> Ints | None:
    """Return the columns that feature selection kept, or None if there was no selection.

    An inner split has its own, if the search was repeated without that split's test groups.
    """
    if selection is None:
        return None
    if inner is None or selection.inner_choices is None:
        return np.flatnonzero(selection.chosen)
    return np.flatnonzero(selection.inner_choices[inner])


def inner_holdouts(
    fold: Fold, datasets: list[Dataset], reductions: list[Reduction], columns: Ints | None = None
) -> list[Holdout]:
    """Return the training and test arrays of each inner split, on which candidates are scored."""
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
