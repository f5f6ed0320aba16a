"""What a learner is shown of its modalities: vectors, images, windows or whole sequences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from paretofuse.values import Bools, Dataset, Floats, Framing, Ints, Reducer
from paretofuse.values.arrays import resampled
from paretofuse.values.frames import breaks


def usable(datasets: Sequence[Dataset]) -> Bools:
    """The samples that have all these modalities. A member trains on no others."""
    return np.logical_and.reduce([dataset.present for dataset in datasets])


def long_enough(dataset: Dataset, shortest: int) -> Dataset:
    """A sequence that is shorter than the model counts as absent."""
    if dataset.offsets is None:
        return dataset
    return replace(dataset, present=dataset.present & (dataset.lengths >= shortest))


def as_framed(datasets: Sequence[Dataset], framing: Framing | None) -> list[Dataset]:
    return [long_enough(dataset, framing.shortest if framing else 1) for dataset in datasets]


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


def examples(
    datasets: Sequence[Dataset],
    reducers: Sequence[Reducer],
    columns: Ints | None,
    framing: Framing | None,
    rows: Ints,
) -> tuple[Any, Ints]:
    """The learner's X, and how many of its items each sample gave."""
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
    """How many of X's columns come from each modality."""
    owners = np.repeat(np.arange(len(reducers)), [reducer.width for reducer in reducers])
    widths = np.bincount(owners if columns is None else owners[columns], minlength=len(reducers))
    return (widths * (framing.values_per_feature if framing else 1)).tolist()


def windows(steps: Floats, framing: Framing) -> Floats:
    """(windows, features). Steps at the end that fill no window are left out."""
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
