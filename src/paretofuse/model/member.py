"""Asking a member, or a whole model, about samples. Training and prediction share this path."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paretofuse.errors import InputError
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
from paretofuse.model.framing import as_framed, examples, long_enough
from paretofuse.targets.base import Fuser
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Bundle, Dataset, Floats, Ints, Member, Profiles, Series
from paretofuse.values.profiles import FLOOR

GUESSES = 32


def member_profiles(
    member: Member, datasets: Sequence[Dataset], rows: Ints, n_classes: int
) -> Profiles:
    """The member answers for each sample that has any of its modalities, or all of them if it
    reads whole sequences. A class that it never saw keeps its column, with a score of 0."""
    fitted, framing = member.learner, member.framing
    learner = fitted.restore(LEARNERS.build(fitted.name, fitted.settings))
    datasets = as_framed(datasets, framing)
    count = np.sum([dataset.present[rows] for dataset in datasets], axis=0)
    complete = count == len(datasets)
    partial = ~complete & (count > 0) & (framing is None or framing.window is not None)
    places = [np.flatnonzero(each) for each in (~complete & ~partial, complete, partial)]
    silence = np.full((member.n_profiles, len(places[0]), n_classes), np.nan)
    pieces = [Series.whole(Profiles.of(silence))]
    for chosen, whole in zip(places[1:], (True, False), strict=True):
        if len(chosen):
            x, lengths = examples(datasets, member.reducers, member.columns, framing, rows[chosen])
            answers = learner.profiles(x) if whole else _over_all_guesses(learner, x)
            pieces.append(Series(_among_all(answers, learner.classes_, n_classes), lengths))
    series = Series.chain(pieces).take(np.argsort(np.concatenate(places)))
    if framing and framing.window:
        return replace(temporal.over_time(series, "average"), windows=series)
    return series.profiles


def _among_all(answers: Profiles, classes: Ints, n_classes: int) -> Profiles:
    """From the classes that a learner has seen to those of the corpus."""
    if np.isnan(answers.proba).any():
        raise InputError("the learner's output is not a number. Try a lower `rate`.")
    logs = None
    if answers.logs is not None:
        lowest = answers.logs.min(axis=2, keepdims=True).clip(max=np.log(FLOOR))
        logs = np.repeat(lowest, n_classes, axis=2)
        logs[..., classes] = answers.logs
    proba, unseen = answers.proba @ np.eye(n_classes)[classes], None
    if len(classes) < n_classes:
        unseen = np.broadcast_to(~np.isin(np.arange(n_classes), classes), proba.shape)
    return Profiles(proba, classes[answers.votes], answers.present, logs, unseen=unseen)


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
    series, times = (
        temporal.line_up(answers, bundle.timing),
        next(iter(datasets.values())).row_times,
    )
    fuser = Fuser(rule, bundle.detector)
    return TARGETS[bundle.target].decide(fuser, series, bundle.timing, times, rows)


def as_read(bundle: Bundle, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
    """The datasets, with a sequence that is too short for all its members marked as absent."""

    def shortest(modality: str) -> int:
        readers = [m for name, m in bundle.members.items() if modality in bundle.inputs[name]]
        needed = min(member.framing.shortest if member.framing else 1 for member in readers)
        return TARGETS[bundle.target].fewest_steps(needed)

    return {name: long_enough(dataset, shortest(name)) for name, dataset in datasets.items()}
