"""A modality's dataset: stacking clips' features into one, and resampling it on a shared clock."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from paretofuse.errors import ClipProblem, InputError
from paretofuse.features.base import Features
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.extraction import Source
from paretofuse.values import Bools, Dataset, Floats
from paretofuse.values.frames import breaks

MIN_REACH = 0.25  # seconds; it covers the half window that an extractor loses at either end
LONGEST_RECORDING = 10 * 86_400  # seconds; times beyond it are dates or milliseconds


def stack(clips: Sequence[Features | None], urls: Iterable[Source | None]) -> Dataset:
    """Stack the clips' features into a dataset. None is a clip that lacks this modality."""
    layouts = Layouts()
    numbers = [layouts.number(clip) if clip else None for clip in clips]
    if not layouts.examples:
        return Dataset(np.empty((len(clips), 0), np.float32), np.zeros(len(clips), bool), [])
    commonest = Counter(n for n in numbers if n is not None).most_common(1)[0][0]
    usual = layouts.examples[commonest]
    if problems := [
        mismatched_columns(str(url), prod(clip.shape), prod(usual.shape))
        for url, clip, number in zip(urls, clips, numbers, strict=True)
        if clip and number != commonest
    ]:
        raise InputError(*problems)
    present = np.array([clip is not None for clip in clips])
    if usual.is_sequence:
        offsets = np.cumsum([0, *(len(clip.values) if clip else 0 for clip in clips)])
        steps = np.concatenate([clip.values for clip in clips if clip])
        stamps = [clip.times for clip in clips if clip and clip.times is not None]
        times = np.concatenate(stamps) if stamps else None
        return Dataset(steps, present, usual.names, offsets, times)
    filler = np.zeros_like(usual.values)
    values = np.stack([clip.values if clip else filler for clip in clips])
    return Dataset(values, present, usual.names)


def mismatched_columns(url: str, width: int, usual_width: int) -> ClipProblem:
    """Return the problem of a file whose features differ from those of the other files."""
    return ClipProblem(
        url,
        f"its {width} features are not the {usual_width} of the other files. "
        "Give all files the same columns.",
    )


def absent_modality_message(first_url: str) -> str:
    """Return the message for a modality that none of the files has."""
    return (
        f"No file has this modality, starting with {first_url}. Check its `extractor` and `column`."
    )


def mean_step(steps: Floats) -> Floats:
    """Average the known values in double precision, so that a constant keeps its exact value."""
    known = ~np.isnan(steps)
    with np.errstate(invalid="ignore"):
        return (steps.sum(axis=0, dtype=float, where=known) / known.sum(axis=0)).astype(np.float32)


def unstack(dataset: Dataset) -> list[Features | None]:
    """Split a dataset into its clips' features. It is the inverse of `stack`."""
    clips: list[Features | None] = [None] * len(dataset.present)
    for row in np.flatnonzero(dataset.present):
        index = row if dataset.offsets is None else slice(*dataset.offsets[row : row + 2])
        times = None if dataset.times is None else dataset.times[index]
        clips[row] = Features(dataset.values[index], dataset.names, times)
    return clips


def derive(dataset: Dataset, extractor: str, arguments: dict[str, Any]) -> Dataset:
    """Compute a modality's dataset from the dataset of its settings' `source()`."""
    deriver = EXTRACTORS.build(extractor, arguments)
    clips = [clip and deriver.derive(clip) for clip in unstack(dataset)]
    return stack(clips, [None] * len(clips))


def merge(parts: Sequence[Dataset]) -> Dataset:
    """Merge datasets that have the same rows, taking each sample from the first that has it."""
    clips = [next(filter(None, each), None) for each in zip(*map(unstack, parts), strict=True)]
    return stack(clips, [None] * len(clips))


class Layouts:
    """Numbers the distinct shapes and feature names among clips."""

    def __init__(self) -> None:
        self.examples: list[Features] = []

    def number(self, clip: Features) -> int:
        """Return the number of this clip's layout, adding the layout if it is new."""
        for number, known in enumerate(self.examples):
            same_names = clip.names is known.names or clip.names == known.names
            if same_names and clip.shape == known.shape:
                return number
        self.examples.append(clip)
        return len(self.examples) - 1


def durations(datasets: list[Dataset]) -> Floats:
    """Return each recording's length in seconds: the longest of its durations or sequences."""
    seconds = np.zeros(len(datasets[0].present))
    for dataset in datasets:
        for row, clip in enumerate(unstack(dataset)):
            if clip:
                end = clip.values[0] if clip.times is None else clip.times[-1]
                seconds[row] = max(seconds[row], end)
    if seconds.max() > LONGEST_RECORDING:
        raise InputError(
            f"A recording seems to last {seconds.max() / 86_400:.0f} days. Give a table's times "
            "in seconds from the start of each recording."
        )
    return seconds


def on_clock(dataset: Dataset, times: Floats, rate: float) -> Dataset:
    """Resample each recording's sequence at the ticks of a clock, giving a vector for each tick.

    A tick that is far from every step is marked as absent.
    """
    values = np.zeros((len(times), len(dataset.names)), np.float32)
    present = np.zeros(len(times), bool)
    bounds = np.append(np.flatnonzero(breaks(times)), len(times))
    for stream, start, end in zip(unstack(dataset), bounds[:-1], bounds[1:], strict=True):
        if stream:
            values[start:end], present[start:end] = _resample(stream, times[start:end], rate)
    return Dataset(values, present, dataset.names, times=times)


def _resample(stream: Features, ticks: Floats, rate: float) -> tuple[Floats, Bools]:
    """Average the steps that fall in a tick if there are several, and interpolate otherwise."""
    steps = stream.times
    assert steps is not None
    reach = max(MIN_REACH, float(np.median(np.diff(steps))) if len(steps) > 1 else 0)
    after = np.searchsorted(steps, ticks).clip(max=len(steps) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(ticks - steps[before] < steps[after] - ticks, before, after)
    # Nothing is drawn from the far side of a gap.
    at = np.where(steps[after] - steps[before] > 2 * reach, steps[nearest], ticks)
    bins = np.floor(steps * rate + 1e-6).astype(int).clip(-1, len(ticks)) + 1
    counts = np.bincount(bins, minlength=len(ticks) + 2)[1:-1]
    values = np.empty((len(ticks), len(stream.names)), np.float32)
    for column, feature in zip(values.T, stream.values.T, strict=True):
        sums = np.bincount(bins, feature, minlength=len(ticks) + 2)[1:-1]
        column[:] = np.where(counts > 1, sums / counts.clip(min=1), np.interp(at, steps, feature))
    return values, np.abs(steps[nearest] - ticks) <= reach
