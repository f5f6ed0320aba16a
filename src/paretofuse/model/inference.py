"""From features to decisions: each learner's input, each member's output, and their fusion.

Training and prediction share this code, so a saved model does exactly what was scored.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from paretofuse.errors import InputError
from paretofuse.fusion import temporal
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
from paretofuse.targets.base import Fuser
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import (
    Bools,
    Bundle,
    Dataset,
    Floats,
    Framing,
    Ints,
    Member,
    Profiles,
    Reducer,
    Series,
)
from paretofuse.values.arrays import resampled
from paretofuse.values.frames import breaks
from paretofuse.values.profiles import FLOOR

N_IMPUTATIONS = 32


def usable(datasets: Sequence[Dataset]) -> Bools:
    """Mark the samples that have all these modalities. A member trains on no others."""
    return np.logical_and.reduce([dataset.present for dataset in datasets])


def long_enough(dataset: Dataset, shortest: int) -> Dataset:
    """Return the dataset with sequences of fewer than `shortest` steps marked as absent."""
    if dataset.offsets is None:
        return dataset
    return replace(dataset, present=dataset.present & (dataset.lengths >= shortest))


def as_framed(datasets: Sequence[Dataset], framing: Framing | None) -> list[Dataset]:
    """Return the datasets with sequences too short for this framing marked as absent."""
    return [long_enough(dataset, framing.shortest if framing else 1) for dataset in datasets]


def learner_input(
    datasets: Sequence[Dataset], reducers: Sequence[Reducer], columns: Ints | None, rows: Ints
) -> NDArray[Any]:
    """Reduce each modality and join their columns. An absent modality's columns are NaN."""
    if not reducers:
        return datasets[0].values[rows]
    blocks = [np.full((len(rows), reducer.width), np.nan, np.float32) for reducer in reducers]
    for block, reducer, dataset in zip(blocks, reducers, datasets, strict=True):
        if (present := dataset.present[rows]).any():
            block[present] = reducer.transform(dataset.table(rows[present]))
    return np.hstack(blocks) if columns is None else np.hstack(blocks)[:, columns]


def examples(
    datasets: Sequence[Dataset],
    reducers: Sequence[Reducer],
    columns: Ints | None,
    framing: Framing | None,
    rows: Ints,
) -> tuple[Any, Ints]:
    """Return the learner's X (vectors, images, windows or sequences), and its items per sample."""
    one_each = np.ones(len(rows), int)
    if framing is None:
        return learner_input(datasets, reducers, columns, rows), one_each
    if (times := datasets[0].row_times) is not None:
        x = learner_input(datasets, reducers, columns, rows)
        return _in_context(x, breaks(times, rows), reducers, framing), one_each
    samples = (_streams(datasets, reducers, row) for row in rows)
    if framing.window is None:
        return [np.hstack(streams) for streams in samples], one_each
    cut = [np.hstack([windows(steps, framing) for steps in streams]) for streams in samples]
    return np.vstack(cut), np.array([len(each) for each in cut])


def block_widths(
    reducers: Sequence[Reducer], columns: Ints | None, framing: Framing | None
) -> list[int]:
    """Count the columns of X that come from each modality."""
    owners = np.repeat(np.arange(len(reducers)), [reducer.width for reducer in reducers])
    widths = np.bincount(owners if columns is None else owners[columns], minlength=len(reducers))
    return (widths * (framing.values_per_feature if framing else 1)).tolist()


def windows(steps: Floats, framing: Framing) -> Floats:
    """Cut a sequence into (windows, features), dropping final steps that fill no window."""
    assert framing.window
    cut = sliding_window_view(steps, framing.window, axis=0)[:: framing.hop]
    if framing.summary == "moments":
        return np.hstack([cut.mean(axis=2), cut.std(axis=2)])
    return cut.swapaxes(1, 2).reshape(len(cut), -1)


def _in_context(x: Floats, broken: Bools, reducers: Sequence[Reducer], framing: Framing) -> Any:
    """Frames as the sequences that they form, or each as the window of which it is the middle."""
    runs = np.split(x, np.flatnonzero(broken)[1:])
    if framing.window is None:
        return runs
    margins = (framing.window // 2, (framing.window - 1) // 2), (0, 0)
    seams = np.cumsum([reducer.width for reducer in reducers])[:-1]
    streams = (np.hsplit(np.pad(run, margins, "edge"), seams) for run in runs)
    return np.vstack([np.hstack([windows(steps, framing) for steps in run]) for run in streams])


def _streams(datasets: Sequence[Dataset], reducers: Sequence[Reducer], row: int) -> list[Floats]:
    """A sample's reduced sequences, each stretched to the longest. An absent one is NaN."""
    streams = [
        reducer.transform(dataset.sequence(row))
        if dataset.present[row]
        else np.full((1, reducer.width), np.nan, np.float32)
        for dataset, reducer in zip(datasets, reducers, strict=True)
    ]
    start, longest = np.zeros(1, int), np.array([max(map(len, streams))])
    return [steps[resampled(start, np.array([len(steps)]), longest)] for steps in streams]


def member_profiles(
    member: Member, datasets: Sequence[Dataset], rows: Ints, n_classes: int
) -> Profiles:
    """Return a member's class scores for these rows.

    It answers for each sample that has any of its modalities, or all of them if it reads whole
    sequences. A class that it never saw keeps its column, with a score of 0.
    """
    fitted, framing = member.learner, member.framing
    learner = fitted.restore(LEARNERS.build(fitted.name, fitted.settings))
    datasets = as_framed(datasets, framing)
    count = np.sum([dataset.present[rows] for dataset in datasets], axis=0)
    complete = count == len(datasets)
    partial = ~complete & (count > 0) & (framing is None or framing.window is not None)
    places = [np.flatnonzero(mask) for mask in (~complete & ~partial, complete, partial)]
    silence = np.full((member.n_profiles, len(places[0]), n_classes), np.nan)
    pieces = [Series.whole(Profiles.of(silence))]
    for chosen, whole in zip(places[1:], (True, False), strict=True):
        if len(chosen):
            x, lengths = examples(datasets, member.reducers, member.columns, framing, rows[chosen])
            answers = learner.profiles(x) if whole else _average_over_imputations(learner, x)
            pieces.append(Series(_expand_classes(answers, learner.classes_, n_classes), lengths))
    series = Series.chain(pieces).take(np.argsort(np.concatenate(places)))
    if framing and framing.window:
        return replace(temporal.over_time(series, "average"), windows=series)
    return series.profiles


def _expand_classes(answers: Profiles, classes: Ints, n_classes: int) -> Profiles:
    """Widen a learner's output from the classes that it has seen to those of the corpus."""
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


def _average_over_imputations(learner: Any, x: Floats) -> Profiles:
    """Average the learner's output over random values for the absent, standardised columns.

    Imputing zeros would hide the uncertainty, and make the member overconfident.
    """
    draws = np.random.default_rng(0).standard_normal((N_IMPUTATIONS // 2, x.shape[1]), np.float32)
    answers = [learner.profiles(np.where(np.isnan(x), guess, x)) for guess in (*draws, *-draws)]
    return Profiles.of(np.mean([answer.proba for answer in answers], axis=0))


def decide(bundle: Bundle, datasets: dict[str, Dataset], rows: Ints) -> Profiles:
    """Return a whole model's fused scores and decisions for these rows."""
    n_classes = len(bundle.classes)
    answers = [
        member_profiles(member, [datasets[m] for m in bundle.inputs[name]], rows, n_classes)
        for name, member in bundle.members.items()
    ]
    rule = bundle.fuser.restore(RULES.build(bundle.fuser.name, bundle.fuser.settings))
    series = temporal.line_up(answers, bundle.timing)
    times = next(iter(datasets.values())).row_times
    fuser = Fuser(rule, bundle.detector)
    return TARGETS[bundle.target].decide(fuser, series, bundle.timing, times, rows)


def mask_short_sequences(bundle: Bundle, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
    """Mark as absent each sequence that is too short for all the members that read it."""

    def shortest(modality: str) -> int:
        readers = [m for name, m in bundle.members.items() if modality in bundle.inputs[name]]
        needed = min(member.framing.shortest if member.framing else 1 for member in readers)
        return TARGETS[bundle.target].fewest_steps(needed)

    return {name: long_enough(dataset, shortest(name)) for name, dataset in datasets.items()}
