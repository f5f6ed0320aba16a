"""Where a signal lost samples, and which of its beats and breaths can still be trusted."""

import numpy as np

from paretofuse.corpus.channels import Channel
from paretofuse.values import Bools, Ints

LONGEST_STILL, SHORTEST_DROPOUT = 2, 0.25  # seconds


class Gaps:
    def __init__(self, missing: Bools, rate: float) -> None:
        self.missing, self.rate = missing, rate

    def longer_than(self, seconds: float) -> Bools:
        """The samples in gaps of more than this length. One sample can always be bridged."""
        starts, ends = _runs(self.missing)
        long = ends - starts > max(1, seconds * self.rate)
        return _within(starts[long], ends[long], len(self.missing))

    def near(self, seconds: float) -> Bools:
        """The samples at which a gap may have shifted a peak that is this wide, or made one."""
        starts, ends = _runs(self.longer_than(0))
        reach = np.minimum(round(seconds * self.rate), 2 * (ends - starts))
        return _within(starts - reach, ends + reach, len(self.missing))

    def are_consecutive(self, peaks: Ints) -> Bools:
        """Whether each peak and the next are sure to have had no other peak between them."""
        lost, steps = np.diff(self.longer_than(0).cumsum()[peaks]), np.diff(peaks)
        if not lost.any():
            return np.ones(len(steps), bool)
        # Where most intervals span a gap, some span two beats, so the median would be too long.
        usual = np.percentile(steps, 25)
        return np.asarray((lost == 0) | ((lost < usual / 4) & (steps < 1.5 * usual)))


def without_dropouts(channel: Channel) -> Channel:
    """Mark as unknown the stretches that a recorder filled with zeros or with its last value."""
    x, repeats = channel.values, np.diff(channel.values) == 0
    starts, ends = _runs(repeats)
    seconds = (ends - starts + 1) / channel.rate
    short = seconds >= max(SHORTEST_DROPOUT, 8 / channel.rate)
    still = _within(starts[short], ends[short] + 1, len(x))
    if not still.any():
        return channel
    # A coarse, clipped or noiseless signal rests for a moment at every beat, and has lost nothing.
    if still.mean() > 0.25 or repeats[~still[1:]].mean() > 0.1:
        long = seconds >= LONGEST_STILL
        still = _within(starts[long], ends[long] + 1, len(x))
    return channel._replace(values=np.where(still, np.nan, x))


def _runs(marked: Bools) -> tuple[Ints, Ints]:
    """Where each run of marked samples starts, and the place after its end."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _within(starts: Ints, ends: Ints, length: int) -> Bools:
    opened, closed = (
        np.bincount(at.clip(0, length), minlength=length + 1) for at in (starts, ends)
    )
    return np.asarray((opened - closed).cumsum()[:length] > 0)
