"""A corpus as arrays: its labels, its folds and its modalities."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.values.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Samples:
    """A corpus's labels and groups as indices into their names, a row a sample."""

    classes: list[str]
    labels: Ints
    group_names: list[str]
    groups: Ints | None
    parts: list[str] | None  # each sample's given fold, or its part of the official split
    memberships: Floats | None = None  # (samples, classes): each class's share of the raters
    times: Floats | None = None  # if the samples are frames: seconds into each one's recording
    target: str = "classes"  # the name of what is predicted

    def independent_units(self, rows: Ints) -> Ints:
        """Return what an interval resamples: these rows' groups, or else the samples."""
        return rows if self.groups is None else self.groups[rows]


@dataclass(frozen=True)
class Split:
    """The rows of one training set and its test set."""

    train: Ints
    test: Ints
    fuser_train: Ints | None = None  # with `fusion.overlap`, the rows that the fuser learns from

    def among(self, usable: Bools) -> "Split":
        """Return the split with only the rows that this mask marks."""
        return Split(self.train[usable[self.train]], self.test[usable[self.test]])


@dataclass(frozen=True)
class Fold:
    """One outer split with its inner splits, which is all that fitting may know.

    The labels of the outer test rows are NO_LABEL here, so no fit can see them.
    """

    name: str
    n_classes: int
    labels: Ints
    groups: Ints | None
    outer: Split
    inner: list[Split]
    memberships: Floats | None = None  # zero for the outer test rows
    times: Floats | None = None  # as in Samples
    target: str = "classes"

    @property
    def held_out(self) -> Ints:
        """The rows that the inner splits test, in the order of their out-of-fold profiles."""
        return np.concatenate([split.test for split in self.inner])

    def units(self, rows: Ints, unit: str) -> Ints | None:
        """Return the groups of these rows if each group is scored as one, and else None."""
        return self.groups[rows] if unit == "group" and self.groups is not None else None


@dataclass(frozen=True)
class Dataset:
    """One modality: (samples, features), or (samples, frames, height, width) for images.

    Sequences differ in length, so they lie end to end in (steps, features).
    """

    values: NDArray[Any]
    present: Bools  # the other rows hold filler or no steps, and nothing may read them
    names: list[str]
    offsets: Ints | None = None  # (samples + 1,): where each sequence starts, then the end
    times: Floats | None = None  # of each step or frame: seconds into its recording

    @property
    def row_times(self) -> Floats | None:
        """Each row's time in its recording, if the rows are consecutive frames."""
        return self.times if self.offsets is None else None

    @property
    def lengths(self) -> Ints:
        """The number of steps in each sample's sequence."""
        assert self.offsets is not None
        return np.diff(self.offsets)

    @property
    def n_layers(self) -> int:
        """The number of equally wide layers, named layer00_…, that an embedding has; else 1."""
        layers = [name.partition("_")[0] for name in self.names]
        widths = {len(list(run)) for _, run in groupby(layers)}
        are_numbered = all(re.fullmatch(r"layer\d+", layer) for layer in set(layers))
        return len(layers) // widths.pop() if len(widths) == 1 and are_numbered else 1

    def sequence(self, row: int) -> Floats:
        """Return one sample's (steps, features)."""
        assert self.offsets is not None
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def table(self, rows: Ints) -> Floats:
        """Return (rows, features), with images and sequences averaged over time."""
        if self.offsets is not None:
            means = [self.sequence(row).mean(axis=0) for row in rows]
            return np.array(means, np.float32).reshape(len(rows), self.values.shape[1])
        values = self.values[rows]
        if values.ndim == 2:
            return values
        return values.mean(axis=1, dtype=np.float32).reshape(len(rows), values[:1, :1].size)
