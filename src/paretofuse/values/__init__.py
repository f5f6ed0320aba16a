"""The values that stages hand to each other. The store can save exactly these, and no code."""

from paretofuse.values.arrays import NO_LABEL, Bools, Floats, Ints
from paretofuse.values.data import Dataset, Fold, Samples, Split
from paretofuse.values.frames import Detector
from paretofuse.values.fronts import Front
from paretofuse.values.models import (
    Bundle,
    Evaluation,
    FitResult,
    Fitted,
    Framing,
    Grouping,
    Member,
    Modality,
    Reducer,
    Reduction,
    Timing,
)
from paretofuse.values.profiles import Profiles, Series

__all__ = [
    "NO_LABEL",
    "STORABLE",
    "Bools",
    "Bundle",
    "Dataset",
    "Detector",
    "Evaluation",
    "FitResult",
    "Fitted",
    "Floats",
    "Fold",
    "Framing",
    "Front",
    "Grouping",
    "Ints",
    "Member",
    "Modality",
    "Profiles",
    "Reducer",
    "Reduction",
    "Samples",
    "Series",
    "Split",
    "Timing",
]

STORABLE: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(Samples, Split, Fold, Dataset, Profiles, Series, Reducer, Reduction, Front),
        *(Fitted, Framing, Member, FitResult, Timing, Detector),
        *(Modality, Grouping, Bundle, Evaluation),
    )
}
