"""Event detection's samples are frames: the ticks of one clock, recording after recording."""

from dataclasses import dataclass

import numpy as np

from paretofuse.values.arrays import Bools, Floats, Ints

BACKGROUND, BACKGROUND_NAME = 0, "none"  # the class of a frame that is in no event


@dataclass(frozen=True)
class Detector:
    """How a rule's scores for single frames become events. Lengths are in frames."""

    rate: float  # frames a second
    smoothing: int
    shortest_gap: int
    shortest_event: int
    thresholds: Floats  # for each class but the background
    weights: Floats | None = None  # for each classifier, in place of the plain average


def frame_times(seconds: Floats, rate: float) -> Floats:
    """Return the middle of every frame of recordings this long. Each has at least one."""
    return np.concatenate([(np.arange(max(1, round(s * rate))) + 0.5) / rate for s in seconds])


def breaks(times: Floats, rows: Ints | None = None) -> Bools:
    """Mark the frames, of all or of these rows, that do not follow on from the one before."""
    if rows is None:
        return np.diff(times, prepend=np.inf) <= 0
    return breaks(times[rows]) | (np.diff(rows, prepend=-2) != 1)


def recording_of(times: Floats) -> Ints:
    """Return the number of each frame's recording."""
    return np.cumsum(breaks(times)) - 1


def stretches(labels: Ints, broken: Bools) -> tuple[Ints, Ints]:
    """Return where each unbroken stretch of one label starts and ends."""
    starts = np.flatnonzero(broken | (labels != np.roll(labels, 1)))
    return starts, np.append(starts, len(labels))[1:]
