"""Fitting a member and asking it about samples. Training and prediction share this path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paretofuse.errors import InputError
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
from paretofuse.values import (
    NO_LABEL,
    Bools,
    Bundle,
    Dataset,
    Floats,
    Ints,
    Member,
    Profiles,
    Reducer,
)

GUESSES = 32


def usable(datasets: Sequence[Dataset]) -> Bools:
    """The samples that have all these modalities. A member trains on no others."""
    return np.logical_and.reduce([dataset.present for dataset in datasets])


def learner_input(
    datasets: Sequence[Dataset], reducers: Sequence[Reducer], columns: Ints | None, rows: Ints
) -> NDArray[Any]:
    """Data-level fusion: each modality reduced, then joined. An absent one is NaN."""
    if not reducers:
        return datasets[0].values[rows]
    blocks = [np.full((len(rows), reducer.width), np.nan, np.float32) for reducer in reducers]
    for block, reducer, dataset in zip(blocks, reducers, datasets, strict=True):
        if (present := dataset.present[rows]).any():
            block[present] = reducer.transform(dataset.table(rows[present]))
    return np.hstack(blocks) if columns is None else np.hstack(blocks)[:, columns]


def member_profiles(
    member: Member, datasets: Sequence[Dataset], rows: Ints, n_classes: int
) -> Profiles:
    """The member answers for each sample that has any of its modalities.

    A class that it never saw keeps its column, with a score of 0.
    """
    fitted = member.learner
    learner = fitted.restore(LEARNERS.build(fitted.name, fitted.settings))
    proba = np.full((member.n_profiles, len(rows), n_classes), np.nan)
    votes = np.full((member.n_profiles, len(rows)), NO_LABEL)
    count = np.sum([dataset.present[rows] for dataset in datasets], axis=0)
    complete = count == len(datasets)
    for chosen, whole in (complete, True), (~complete & (count > 0), False):
        if chosen.any():
            x = learner_input(datasets, member.reducers, member.columns, rows[chosen])
            answers = learner.profiles(x) if whole else _over_all_guesses(learner, x)
            if np.isnan(answers.proba).any():
                raise InputError("the learner's output is not a number. Try a lower `rate`.")
            proba[:, chosen] = answers.proba @ np.eye(n_classes)[learner.classes_]
            votes[:, chosen] = learner.classes_[answers.votes]
    return Profiles(proba, votes)


def _over_all_guesses(learner: Any, x: Floats) -> Profiles:
    """The mean answer over what the absent columns might have been, given that they are
    standardised. Zeros in their place would claim to know, and make the member overconfident."""
    draws = np.random.default_rng(0).standard_normal((GUESSES // 2, x.shape[1]), np.float32)
    answers = [learner.profiles(np.where(np.isnan(x), guess, x)) for guess in (*draws, *-draws)]
    return Profiles.of(np.mean([answer.proba for answer in answers], axis=0))


def decide(bundle: Bundle, datasets: dict[str, Dataset], rows: Ints) -> Profiles:
    """What a whole model says about these rows."""
    answers = [
        member_profiles(
            member, [datasets[m] for m in bundle.inputs[name]], rows, len(bundle.classes)
        )
        for name, member in bundle.members.items()
    ]
    rule = bundle.fuser.restore(RULES.build(bundle.fuser.name, bundle.fuser.settings))
    return rule.fuse(Profiles.join(answers))


def decision_columns(classes: list[str], predicted: Ints, proba: Floats) -> dict[str, Any]:
    """`predicted` and the `p_CLASS` columns. They are empty where there is no decision."""
    return {
        "predicted": np.array([*classes, ""], dtype=object)[predicted],
        **{f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)},
    }
