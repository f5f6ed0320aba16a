"""Functionals of a voice's loudness, pitch and spectrum, free of openSMILE's licence."""

import warnings
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, irfft, rfft, rfftfreq
from scipy.ndimage import correlate1d, uniform_filter1d
from scipy.signal.windows import hamming

from paretofuse.features import media
from paretofuse.features.audio.modulation import FRAME, FRAME_FFT, RATE, mel_filters
from paretofuse.features.base import Features
from paretofuse.features.media import Sound
from paretofuse.values import Floats

HOP, PITCH_FRAME = 160, 800  # samples: every 10 ms, and three periods of the lowest pitch
LOWEST_PITCH, HIGHEST_PITCH = 60, 600  # Hz
CLEAR_DIP, MIN_VOICING = 0.15, 0.6
MEL_BANDS, CEPSTRA = 26, 13
OCTAVE_EDGES = (0, 250, 500, 1000, 2000, 4000, 8000)
FLOOR = 1e-10
FRAMES_PER_BATCH = 1000
FUNCTIONALS = ("mean", "std", "min", "q1", "median", "q3", "max", "skewness", "kurtosis", "slope")


class Acoustic(media.SoundExtractor):
    """Extract one vector a clip: statistics of each frame-level descriptor and of its delta."""

    def extract(self, file: IO[bytes]) -> Features | None:
        blocks = media.sound_blocks(file, RATE, FRAMES_PER_BATCH * HOP, PITCH_FRAME)
        parts = [descriptors(block) for block in blocks if len(block) >= PITCH_FRAME + HOP]
        if not parts:
            return None
        contours = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        voiced = ~np.isnan(contours["pitch"])
        seconds = len(voiced) * HOP / RATE
        features = {
            "duration": seconds + PITCH_FRAME / RATE,
            "voiced_share": voiced.mean(),
            "voiced_runs_per_second": (np.diff(voiced.astype(int), prepend=0) > 0).sum() / seconds,
        }
        for name, contour in contours.items():
            smooth = contour if name == "pitch" else uniform_filter1d(contour, 3, mode="nearest")
            delta = correlate1d(smooth, np.arange(-2, 3) / 10, mode="nearest")
            for label, series in (name, smooth), (f"{name}_delta", delta):
                features |= {f"{label}_{stat}": x for stat, x in functionals(series).items()}
        return Features(np.array(list(features.values()), np.float32), list(features))


def descriptors(sound: Sound) -> dict[str, Floats]:
    """Return each descriptor's value in each frame but the first, which only starts the flux."""
    wide = sliding_window_view(sound.astype(float), PITCH_FRAME)[::HOP]
    frames = wide[:, (PITCH_FRAME - FRAME) // 2 :][:, :FRAME]
    frames = frames - frames.mean(axis=1, keepdims=True)
    power = np.abs(rfft(frames * hamming(FRAME), FRAME_FFT)) ** 2 + FLOOR
    share, hertz = power / power.sum(axis=1, keepdims=True), rfftfreq(FRAME_FFT, 1 / RATE)
    cepstra = dct(np.log(power @ mel_filters(MEL_BANDS).T), norm="ortho")[:, :CEPSTRA]
    octaves = np.add.reduceat(share, np.searchsorted(hertz, OCTAVE_EDGES[:-1]), axis=1)
    energy = np.mean(frames**2, axis=1)
    pitch, voicing = pitch_and_voicing(wide)
    contours = {
        "log_energy": np.log(FLOOR + energy),
        "loudness": energy**0.3,  # Stevens's law
        "zero_crossings": np.diff(frames > 0).mean(axis=1) * RATE,
        "pitch": np.where(voicing >= MIN_VOICING, 12 * np.log2(pitch / 27.5), np.nan),
        "voicing": voicing,
        "centroid": share @ hertz,
        "roll_off": hertz[np.argmax(share.cumsum(axis=1) >= 0.85, axis=1)],
        "flatness": np.log(power).mean(axis=1) - np.log(power.mean(axis=1)),
        "flux": np.linalg.norm(np.diff(np.sqrt(share), axis=0, prepend=0), axis=1),
        **{f"octave_to_{top}hz": np.log(octaves[:, at]) for at, top in enumerate(OCTAVE_EDGES[1:])},
        **{f"mfcc{number}": cepstra[:, number] for number in range(CEPSTRA)},
    }
    return {name: contour[1:] for name, contour in contours.items()}


def pitch_and_voicing(frames: Floats) -> tuple[Floats, Floats]:
    """Estimate each frame's pitch in Hz, and its voicing from 0 to 1.

    YIN: the period is the first clear dip in how much a frame differs from itself, delayed.
    """
    shortest, longest = RATE // HIGHEST_PITCH, RATE // LOWEST_PITCH
    span, lags = frames.shape[1] - longest - 1, np.arange(1, longest + 2)
    products = irfft(rfft(frames) * rfft(frames[:, :span], frames.shape[1]).conj())[:, lags]
    energy = np.cumsum(frames**2, axis=1)
    delayed = energy[:, lags + span - 1] - energy[:, lags - 1]
    difference = np.maximum(energy[:, [span - 1]] + delayed - 2 * products, FLOOR)
    relative = difference * lags / difference.cumsum(axis=1)

    before, dip, after = np.moveaxis(sliding_window_view(relative[:, shortest - 2 :], 3, 1), 2, 0)
    clear = (dip < CLEAR_DIP) & (dip <= after)
    best = np.where(clear.any(axis=1), clear.argmax(axis=1), dip.argmin(axis=1))
    before, dip, after = (each[np.arange(len(best)), best] for each in (before, dip, after))
    between = (before - after) / 2 / np.maximum(before - 2 * dip + after, FLOOR)  # by a parabola
    return RATE / (shortest + best + between.clip(-0.5, 0.5)), (1 - dip).clip(0, 1)


def functionals(contour: Floats) -> dict[str, float]:
    """Return the statistics of a contour's known values. The slope is per second."""
    (known,) = np.nonzero(~np.isnan(contour))
    if not len(known):
        return dict.fromkeys(FUNCTIONALS, np.nan)
    values, time = contour[known], (known - known.mean()) * HOP / RATE
    swing, spread = values - values.mean(), values.std()
    with warnings.catch_warnings(action="ignore"):  # a single frame has no slope
        slope = time @ swing / (time @ time)
    standard = swing / spread if spread > FLOOR else np.full_like(swing, np.nan)
    quartiles = np.percentile(values, [0, 25, 50, 75, 100])
    shape = np.mean(standard**3), np.mean(standard**4) - 3
    return dict(zip(FUNCTIONALS, [values.mean(), spread, *quartiles, *shape, slope], strict=True))
