"""Putting streams that each have their own pace on one clock."""

import numpy as np

from paretofuse.errors import InputError
from paretofuse.features.base import Features
from paretofuse.features.datasets import unstack
from paretofuse.values import Bools, Dataset, Floats
from paretofuse.values.frames import breaks

LEAST_REACH = 0.25  # seconds; it covers the half window that an extractor loses at either end
LONGEST_RECORDING = 10 * 86_400  # seconds; times beyond it are dates or milliseconds


def durations(datasets: list[Dataset]) -> Floats:
    """Each recording's length in seconds, by the longest of some `duration`s or streams."""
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
    """From a sequence a recording to a vector a frame. A frame far from any step is absent."""
    values = np.zeros((len(times), len(dataset.names)), np.float32)
    present = np.zeros(len(times), bool)
    bounds = np.append(np.flatnonzero(breaks(times)), len(times))
    for stream, start, end in zip(unstack(dataset), bounds[:-1], bounds[1:], strict=True):
        if stream:
            values[start:end], present[start:end] = _resample(stream, times[start:end], rate)
    return Dataset(values, present, dataset.names, times=times)


def _resample(stream: Features, ticks: Floats, rate: float) -> tuple[Floats, Bools]:
    """A frame that holds several steps takes their mean, and any other lies between two."""
    steps = stream.times
    assert steps is not None
    reach = max(LEAST_REACH, float(np.median(np.diff(steps))) if len(steps) > 1 else 0)
    after = np.searchsorted(steps, ticks).clip(max=len(steps) - 1)
    before = (after - 1).clip(min=0)
    nearest = np.where(ticks - steps[before] < steps[after] - ticks, before, after)
    # Nothing is drawn from the far side of a gap.
    at = np.where(steps[after] - steps[before] > 2 * reach, steps[nearest], ticks)
    frame = np.floor(steps * rate + 1e-6).astype(int).clip(-1, len(ticks)) + 1
    counts = np.bincount(frame, minlength=len(ticks) + 2)[1:-1]
    values = np.empty((len(ticks), len(stream.names)), np.float32)
    for column, feature in zip(values.T, stream.values.T, strict=True):
        sums = np.bincount(frame, feature, minlength=len(ticks) + 2)[1:-1]
        column[:] = np.where(counts > 1, sums / counts.clip(min=1), np.interp(at, steps, feature))
    return values, np.abs(steps[nearest] - ticks) <= reach
