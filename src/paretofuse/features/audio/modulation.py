"""The modulation spectrum: how strongly each of eight mel bands pulses at 2 to 16 Hz."""

from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal.windows import hann

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Sound
from paretofuse.values import Floats

RATE, BANDS, LOWEST_HZ = 16_000, 8, 32
WINDOW, HOP = 3200, 320  # samples: 200 ms, 50 times a second
FRAME, FRAME_HOP, FRAME_FFT = 400, 80, 512  # the short-time spectra within a window
MODULATION_FFT, MODULATION_HZ = 100, range(2, 17, 2)
FLOOR = 1e-10
WINDOWS_PER_BATCH = 500


class Modulation(media.SoundExtractor):
    """Extract the log modulation spectrum of 200 ms windows, 50 times a second."""

    def __init__(self, bins: bool) -> None:
        self.bins = bins
        suffixes = [f"_{hz}hz" for hz in MODULATION_HZ] if bins else [""]
        self.names = [f"band_{band}{suffix}" for band in range(BANDS) for suffix in suffixes]

    def extract(self, file: IO[bytes]) -> Features | None:
        delay = media.sound_delay(file)
        blocks = media.sound_blocks(file, RATE, WINDOWS_PER_BATCH * HOP, WINDOW - HOP)
        steps = [self._features(block) for block in blocks if len(block) >= WINDOW]
        if not steps:
            return None
        values = np.concatenate(steps)
        middles = (np.arange(len(values)) * HOP + WINDOW / 2) / RATE
        return Features(values, self.names, delay + middles)

    def _features(self, sound: Sound) -> Floats:
        power = modulation_power(sound)
        kept = power.reshape(len(power), -1) if self.bins else power.sum(axis=2)
        return np.log(FLOOR + kept).astype(np.float32)


def modulation_power(sound: Sound) -> Floats:
    """Return the power of each band's envelope, as (windows, bands, modulation frequencies)."""
    frames = sliding_window_view(sound, FRAME)[::FRAME_HOP] * hann(FRAME, sym=False)
    envelopes = np.abs(np.fft.rfft(frames, FRAME_FFT)) @ mel_filters().T
    length = (WINDOW - FRAME) // FRAME_HOP + 1
    windows = sliding_window_view(envelopes, length, axis=0)[:: HOP // FRAME_HOP]
    swings = (windows - windows.mean(axis=2, keepdims=True)) * hann(length, sym=False)
    return np.abs(np.fft.rfft(swings, MODULATION_FFT)[..., 1 : len(MODULATION_HZ) + 1]) ** 2


def mel_edges(bands: int = BANDS) -> Floats:
    """Return the bands' edges in Hz, evenly spaced on the mel scale."""
    return np.geomspace(700 + LOWEST_HZ, 700 + RATE / 2, bands + 2) - 700


def mel_filters(bands: int = BANDS) -> Floats:
    """Return a (bands, frequencies) bank of triangular filters, each with a peak of 1."""
    frequencies = np.fft.rfftfreq(FRAME_FFT, 1 / RATE)
    corners = sliding_window_view(mel_edges(bands), 3)
    return np.array([np.interp(frequencies, triangle, [0, 1, 0]) for triangle in corners])
