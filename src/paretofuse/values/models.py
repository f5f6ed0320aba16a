"""The results of fitting, from a single reducer to a whole model and its scores."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from paretofuse.values.arrays import Floats, Ints, squared_distances
from paretofuse.values.frames import Detector
from paretofuse.values.profiles import Profiles


@dataclass(frozen=True)
class Reducer:
    """Standardisation, then perhaps a projection on axes, or the distances to prototypes."""

    mean: Floats
    inverse_scale: Floats
    axes: Floats | None  # (features, components), scaled so that each has a deviation of 1
    prototypes: Floats | None = None  # (components, features)
    distances: "Reducer | None" = None  # standardises the distances to the prototypes

    @property
    def reduces(self) -> bool:
        return self.axes is not None or self.prototypes is not None

    @property
    def width(self) -> int:
        if self.prototypes is not None:
            return len(self.prototypes)
        return len(self.mean) if self.axes is None else int(self.axes.shape[1])

    def transform(self, x: Floats) -> Floats:
        """Standardise and reduce (samples, features)."""
        scaled = (x - self.mean) * self.inverse_scale
        scaled[np.isnan(scaled)] = 0  # a single unknown value takes the training mean
        if self.prototypes is not None and self.distances:
            return self.distances.transform(squared_distances(scaled, self.prototypes) ** 0.5)
        return scaled if self.axes is None else scaled @ self.axes


@dataclass(frozen=True)
class Reduction:
    """A modality's reducer for a fold's whole training set, and one for each inner split."""

    outer: Reducer
    inner: list[Reducer]


@dataclass(frozen=True)
class Fitted:
    """A learner or fusion rule by its registered name, with what it has learned."""

    name: str
    settings: dict[str, Any]
    state: dict[str, Any]

    @classmethod
    def of(cls, name: str, settings: dict[str, Any], estimator: object) -> Self:
        """Record a fitted estimator's learned attributes, whose names end in an underscore."""
        learned = {key: value for key, value in vars(estimator).items() if _is_learned(key)}
        return cls(name, settings, learned)

    def restore(self, estimator: Any) -> Any:
        """Hand the state to a new estimator with these settings."""
        vars(estimator).update({key: self.state[key] for key in self.state if _is_learned(key)})
        return estimator


def _is_learned(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


@dataclass(frozen=True)
class Framing:
    """How a member reads sequences: whole, or in sliding windows."""

    shortest: int  # a sequence with fewer steps counts as absent
    window: int | None = None
    hop: int = 1
    summary: str = "steps"  # a window's steps side by side, or their "moments"

    @property
    def values_per_feature(self) -> int:
        return 2 if self.window and self.summary == "moments" else self.window or 1


@dataclass(frozen=True)
class Member:
    """One fitted base classifier of the ensemble.

    It reduces each input, joins them, keeps some columns and classifies. Images skip to the last
    step.
    """

    reducers: list[Reducer]
    columns: Ints | None
    learner: Fitted
    n_profiles: int
    framing: Framing | None = None


@dataclass(frozen=True)
class FitResult:
    """A member or fuser, fitted on a fold, and what it says about that fold's test rows."""

    model: Any
    test: Profiles
    fuser_train: Profiles | None = None  # what a member says about the split's `fuser_train` rows
    fallback_share: float = 0  # of the test rows, those that a trained rule left to the average
    detector: Detector | None = None  # what follows the rule, if the samples are frames


@dataclass(frozen=True)
class Timing:
    """How windows are fused over time, and whether the members are fused first."""

    over_time: str = "average"
    per_window: bool = False


@dataclass(frozen=True)
class Modality:
    """How a model's input is extracted, and the features that this gave in training."""

    settings: dict[str, Any]  # its table in the experiment file
    names: list[str]


@dataclass(frozen=True)
class Grouping:
    """What a model does with the samples of one speaker or patient, which a manifest names."""

    column: str
    normalised: bool
    pooled: bool


@dataclass(frozen=True)
class Bundle:
    """A deployable model: all that prediction needs."""

    classes: list[str]
    modalities: dict[str, Modality]
    inputs: dict[str, list[str]]  # each member's modalities
    members: dict[str, Member]
    fuser: Fitted
    timing: Timing = field(default_factory=Timing)
    detector: Detector | None = None
    grouping: Grouping | None = None
    target: str = "classes"  # the name of what it predicts


@dataclass(frozen=True)
class Evaluation:
    """One system's held-out predictions, pooled over the outer folds, and their scores."""

    rows: Ints
    folds: list[str]
    proba: Floats
    predicted: Ints
    scores: dict[str, Any]
    # What the scores count: the rows of every repeat, or one for each group that is one decision.
    counted: Ints
    votes: Ints
