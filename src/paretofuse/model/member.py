"""Fitting a member and asking it about samples. Training and prediction share this path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.learners.catalog import LEARNERS
from paretofuse.values import NO_LABEL, Bools, Dataset, Floats, Ints, Member, Profiles, Reducer


def usable(datasets: Sequence[Dataset]) -> Bools:
    """The samples that have all these modalities. On the others a member does not answer."""
    return np.logical_and.reduce([dataset.present for dataset in datasets])


def learner_input(
    datasets: Sequence[Dataset], reducers: Sequence[Reducer], columns: Ints | None, rows: Ints
) -> NDArray[Any]:
    """Data-level fusion: each modality reduced, then joined."""
    if not reducers:
        return datasets[0].values[rows]
    pairs = zip(reducers, datasets, strict=True)
    joined = np.hstack([reducer.transform(dataset.table(rows)) for reducer, dataset in pairs])
    return joined if columns is None else joined[:, columns]


def member_profiles(
    member: Member, datasets: Sequence[Dataset], rows: Ints, n_classes: int
) -> Profiles:
    """A class that the member never saw keeps its column, with a score of 0."""
    proba = np.full((member.n_profiles, len(rows), n_classes), np.nan)
    votes = np.full((member.n_profiles, len(rows)), NO_LABEL)
    if (answered := usable(datasets)[rows]).any():
        fitted = member.learner
        learner = fitted.restore(LEARNERS.build(fitted.name, fitted.settings))
        x = learner_input(datasets, member.reducers, member.columns, rows[answered])
        answers = learner.profiles(x)
        proba[:, answered] = answers.proba @ np.eye(n_classes)[learner.classes_]
        votes[:, answered] = learner.classes_[answers.votes]
    return Profiles(proba, votes)


def decision_columns(classes: list[str], predicted: Ints, proba: Floats) -> dict[str, Any]:
    """`predicted` and the `p_CLASS` columns. They are empty where there is no decision."""
    return {
        "predicted": np.array([*classes, ""], dtype=object)[predicted],
        **{f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)},
    }
