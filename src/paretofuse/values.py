"""The values that stages hand to each other. The store can save exactly these, and no code."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

NO_LABEL = -1


@dataclass(frozen=True)
class Samples:
    """A corpus's labels and groups as indices into their names, a row a sample."""

    classes: list[str]
    labels: Ints
    group_names: list[str]
    groups: Ints | None
    parts: list[str] | None  # each sample's given fold, or its part of the official split


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints

    def among(self, usable: Bools) -> "Split":
        return Split(self.train[usable[self.train]], self.test[usable[self.test]])


@dataclass(frozen=True)
class Fold:
    """All that fitting may know. The labels of the outer test rows are NO_LABEL here."""

    name: str
    n_classes: int
    labels: Ints
    groups: Ints | None
    outer: Split
    inner: list[Split]

    @property
    def held_out(self) -> Ints:
        """The rows that the inner splits test, in the order of their out-of-fold profiles."""
        return np.concatenate([split.test for split in self.inner])


@dataclass(frozen=True)
class Dataset:
    """One modality: (samples, features), or (samples, frames, height, width) for images.

    Sequences differ in length, so they lie end to end in (steps, features).
    """

    values: NDArray[Any]
    present: Bools  # the other rows hold filler or no steps, and nothing may read them
    names: list[str]
    offsets: Ints | None = None  # (samples + 1,): where each sequence starts, then the end

    def sequence(self, row: int) -> Floats:
        assert self.offsets is not None
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def table(self, rows: Ints) -> Floats:
        """(rows, features). Images count as the pixels of their mean, a sequence as its mean."""
        if self.offsets is not None:
            means = [self.sequence(row).mean(axis=0) for row in rows]
            return np.array(means, np.float32).reshape(len(rows), self.values.shape[1])
        values = self.values[rows]
        if values.ndim == 2:
            return values
        return values.mean(axis=1, dtype=np.float32).reshape(len(rows), values[:1, :1].size)


@dataclass(frozen=True)
class Reducer:
    """Standardisation, then an optional projection on whitened principal axes."""

    mean: Floats
    inverse_scale: Floats
    axes: Floats | None  # (features, components)

    @property
    def width(self) -> int:
        return len(self.mean) if self.axes is None else int(self.axes.shape[1])

    def transform(self, x: Floats) -> Floats:
        scaled = (x - self.mean) * self.inverse_scale
        scaled[np.isnan(scaled)] = 0  # a single unknown value takes the training mean
        return scaled if self.axes is None else scaled @ self.axes


@dataclass(frozen=True)
class Reduction:
    """A modality's reducer for a fold's whole training set, and one for each inner split."""

    outer: Reducer
    inner: list[Reducer]


@dataclass(frozen=True)
class Front:
    """A search's non-dominated solutions, cheapest first; the last one scores best."""

    solutions: NDArray[Any]  # (points, features) masks, or (points, 2) hidden units and epochs
    sizes: Ints  # features kept, or hidden units
    scores: Floats  # on the inner splits that steered the search, so optimistic
    history: list[dict[str, Any]]  # an entry a generation


@dataclass(frozen=True)
class Profiles:
    """What some classifiers say about some samples. NaN and NO_LABEL mark an absent input."""

    proba: Floats  # (classifiers, samples, classes)
    votes: Ints  # (classifiers, samples); not always the most probable class

    @classmethod
    def of(cls, proba: Floats) -> Self:
        return cls(proba, np.where(np.isnan(proba[..., 0]), NO_LABEL, proba.argmax(axis=-1)))

    @classmethod
    def join(cls, parts: list[Self], axis: int = 0) -> Self:
        """More classifiers (axis 0), or more samples (axis 1)."""
        return cls(
            np.concatenate([part.proba for part in parts], axis),
            np.concatenate([part.votes for part in parts], axis),
        )

    @property
    def present(self) -> Bools:
        return self.votes != NO_LABEL

    @property
    def answered(self) -> Bools:
        """The samples that at least one classifier has answered for."""
        return np.logical_or.reduce(self.present)

    def take(self, rows: Ints | Bools) -> "Profiles":
        return Profiles(self.proba[:, rows], self.votes[:, rows])

    def pooled(self) -> "Profiles":
        """One member's classifiers as a single one, by their mean."""
        return self if len(self.proba) == 1 else Profiles.of(self.proba.mean(axis=0, keepdims=True))


@dataclass(frozen=True)
class Fitted:
    """A learner or fusion rule by its registered name, with what it has learned."""

    name: str
    settings: dict[str, Any]
    state: dict[str, Any]

    @classmethod
    def of(cls, name: str, settings: dict[str, Any], estimator: object) -> Self:
        learned = {key: value for key, value in vars(estimator).items() if _is_learned(key)}
        return cls(name, settings, learned)

    def restore(self, estimator: Any) -> Any:
        """Hand the state to a new estimator with these settings."""
        vars(estimator).update({key: self.state[key] for key in self.state if _is_learned(key)})
        return estimator


def _is_learned(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


@dataclass(frozen=True)
class Member:
    """Reduce each input, join them, keep some columns, classify. Images skip to the last step."""

    reducers: list[Reducer]
    columns: Ints | None
    learner: Fitted
    n_profiles: int


@dataclass(frozen=True)
class Tested:
    """A member or fuser, fitted on a fold, and what it says about that fold's test rows."""

    model: Any
    test: Profiles


@dataclass(frozen=True)
class Modality:
    """How a model's input is extracted, and the features that this gave in training."""

    settings: dict[str, Any]  # its table in the experiment file
    names: list[str]


@dataclass(frozen=True)
class Bundle:
    """All that prediction needs."""

    classes: list[str]
    modalities: dict[str, Modality]
    inputs: dict[str, list[str]]  # each member's modalities
    members: dict[str, Member]
    fuser: Fitted


@dataclass(frozen=True)
class Evaluation:
    """One system's held-out predictions, pooled over the outer folds, and their scores."""

    rows: Ints
    folds: list[str]
    proba: Floats
    predicted: Ints
    scores: dict[str, Any]


STORABLE: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(Samples, Split, Fold, Dataset, Reducer, Reduction),
        *(Front, Profiles, Fitted, Member, Tested, Modality, Bundle, Evaluation),
    )
}
