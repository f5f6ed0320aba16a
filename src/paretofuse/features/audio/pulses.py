"""The pulses of an insect's song: their lengths, their distances and their energy contour."""

from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import Sound
from paretofuse.values import Floats, Ints

EDGE, PEAK = 0.15, 0.4  # of the way from the quiet level to the loud one
CONTOUR_POINTS = 16


@dataclass
class Pulses(ClipExtractor):
    """Extract a sequence of pulse lengths, distances and contours from a song.

    A step is a window of consecutive pulses, and the next one starts a pulse later.
    """

    feature: str
    window: int
    smoothing: float
    high_pass: float | None

    def inspect(self, file: IO[bytes]) -> None:
        self._rate(file)

    def extract(self, file: IO[bytes]) -> Features | None:
        rate = self._rate(file)
        envelope, starts, ends = self.detect(media.read_sound(file, rate), rate)
        if len(starts) < self.window:
            return None
        contours = [_contour(envelope[start:end]) for start, end in zip(starts, ends, strict=True)]
        streams = {
            "length": sliding_window_view(np.log((ends - starts) / rate), self.window),
            "distance": sliding_window_view(np.log(np.diff(starts) / rate), self.window - 1),
            "contour": sliding_window_view(contours, self.window, axis=0).mean(axis=2),
        }
        chosen = streams if self.feature == "all" else {self.feature: streams[self.feature]}
        names = [f"{name}_{n}" for name, values in chosen.items() for n in range(values.shape[1])]
        middles = (starts[: 1 - self.window] + ends[self.window - 1 :]) / (2 * rate)
        values = np.hstack(list(chosen.values()), dtype=np.float32)
        return Features(values, names, media.sound_delay(file) + middles)

    def detect(self, sound: Sound, rate: int) -> tuple[Floats, Ints, Ints]:
        """Return the envelope, and the samples at which each pulse starts and ends."""
        if self.high_pass and len(sound):
            sound = sosfilt(butter(4, self.high_pass, "highpass", fs=rate, output="sos"), sound)
        width = max(1, round(self.smoothing * rate))
        # A running sum can round to just below zero.
        envelope = np.sqrt(uniform_filter1d(np.square(sound, dtype=float), width).clip(0))
        return envelope, *find_pulses(envelope, shortest=width / 2)

    def _rate(self, file: IO[bytes]) -> int:
        rate = media.native_rate(file)
        if self.high_pass and self.high_pass >= rate / 2:
            raise ContentError(f"it holds no sound above {rate / 2:g} Hz. Lower `high_pass`.")
        return rate


def find_pulses(envelope: Floats, shortest: float) -> tuple[Ints, Ints]:
    """Return the starts and ends of the runs above a low threshold that reach a high one.

    Both thresholds are relative to the song's own level.
    """
    quiet, loud = np.percentile(envelope, [10, 99]) if len(envelope) else (0, 0)
    if loud == 0 or loud < 2 * quiet:
        return np.empty(0, int), np.empty(0, int)
    above = envelope > quiet + EDGE * (loud - quiet)
    starts, ends = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2).T
    strong = np.maximum.reduceat(envelope, starts) > quiet + PEAK * (loud - quiet)
    starts, ends = starts[strong], ends[strong]
    apart = starts[1:] - ends[:-1] >= shortest
    starts, ends = starts[np.r_[True, apart]], ends[np.r_[apart, True]]
    return starts[ends - starts >= shortest], ends[ends - starts >= shortest]


def _contour(pulse: Floats) -> Floats:
    points = np.interp(np.linspace(0, len(pulse) - 1, CONTOUR_POINTS), range(len(pulse)), pulse)
    return points / points.max()
