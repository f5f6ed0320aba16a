"""What is measured on one channel of each kind of biosignal."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.ndimage import uniform_filter1d

from paretofuse.values import Floats, Ints

Measures = dict[str, float]
Bands = Mapping[str, tuple[float, float]]  # in Hz

CYCLES_IN_A_SEGMENT = 2  # of the slowest band, in Welch's method
HEART_BANDS = {"lf": (0.04, 0.15), "hf": (0.15, 0.4)}
SHORTEST_FOR_HEART_BANDS = 60  # seconds
SMALLEST_SKIN_RESPONSE = 0.02  # microsiemens


def statistics(x: Floats, rate: float) -> Measures:
    """Moments, the trend, and Hjorth's mobility (in Hz) and complexity."""
    spread, speed, bend = (np.diff(x, order).std() for order in range(3))
    standard = (x - x.mean()) / spread
    time = (np.arange(len(x)) - (len(x) - 1) / 2) / rate
    return {
        "mean": x.mean(),
        "log_std": np.log(spread),
        "skewness": np.mean(standard**3),
        "kurtosis": np.mean(standard**4) - 3,
        "slope": time @ x / (time @ time),
        "mobility": speed / spread * rate / (2 * np.pi),
        "complexity": bend * spread / speed**2,
    }


def band_powers(x: Floats, rate: float, bands: Bands) -> Measures:
    """Each band's log power and its share of all bands. One above half the rate is NaN."""
    slowest = min(min(low or high, high - low) for low, high in bands.values())
    segment = min(len(x), max(2, round(CYCLES_IN_A_SEGMENT * rate / slowest)))
    frequencies, density = signal.welch(x, rate, nperseg=segment)
    # A bin on a band's edge counts in part, so that a slightly different rate changes little.
    edges = np.r_[0, frequencies + rate / segment / 2].clip(max=rate / 2)
    power = {
        name: density @ np.diff(edges.clip(low, high)) if low < rate / 2 else np.nan
        for name, (low, high) in bands.items()
    }
    total = np.nansum(list(power.values()))
    return {
        **{f"log_{name}": np.log(value) for name, value in power.items()},
        **{f"{name}_share": value / total for name, value in power.items()},
    }


def r_peaks(ecg: Floats, rate: float) -> Ints:
    """Heartbeats as bursts of 5 to 15 Hz (after Pan and Tompkins), for either polarity."""
    qrs = _filtered(ecg, rate, 5, 15)
    energy = np.sqrt(uniform_filter1d(np.gradient(qrs) ** 2, round(0.12 * rate)).clip(0))
    bursts = _peaks(energy, rate, apart=0.25, prominence=0.4 * np.percentile(energy, 95))
    reach = round(0.06 * rate)
    around = (bursts[:, None] + np.arange(-reach, reach + 1)).clip(0, len(ecg) - 1)
    upwards = qrs[around].max(axis=1).sum() >= -qrs[around].min(axis=1).sum()
    return around[np.arange(len(around)), (qrs if upwards else -qrs)[around].argmax(axis=1)]


def _electrocardiogram(x: Floats, rate: float) -> Measures:
    return _heart(r_peaks(x, rate) / rate)


def _blood_volume(x: Floats, rate: float) -> Measures:
    beats, height = _waves(_filtered(x, rate, 0.5, 4), rate, apart=0.3)
    return _heart(beats / rate) | {"log_amplitude": np.log(height)}


def _breathing(x: Floats, rate: float) -> Measures:
    breaths, depth = _waves(_filtered(x, rate, 0.05, 1), rate, apart=1)
    intervals = np.diff(breaths) / rate
    return {
        "breaths_per_minute": 60 / intervals.mean(),
        "interval_std": intervals.std(ddof=1),
        "log_depth": np.log(depth),
    }


def _skin(x: Floats, rate: float) -> Measures:
    """Responses are the quick rises on top of the slowly drifting level."""
    smooth = _filtered(x, rate, 0, 1)
    phasic = smooth - _filtered(x, rate, 0, 0.05)
    tops, about = signal.find_peaks(smooth, prominence=SMALLEST_SKIN_RESPONSE)
    return {
        "responses_per_minute": len(tops) * 60 * rate / len(x),
        "response_height": about["prominences"].mean() if len(tops) else 0,
        "phasic_std": phasic.std(),
    }


def _muscle(x: Floats, rate: float) -> Measures:
    active = _filtered(x, rate, 20, np.inf)  # movement and the heart lie below
    frequencies, density = signal.welch(active, rate, nperseg=min(len(x), round(rate / 2)))
    return {
        "log_rms": np.log(active.std()),
        "log_mean_absolute": np.log(np.abs(active).mean()),
        "zero_crossings": np.mean(np.diff(active > 0)) * rate,
        "median_frequency": frequencies[np.searchsorted(density.cumsum(), density.sum() / 2)],
    }


def _heart(beats: Floats) -> Measures:
    """The rate and its variability, from the beats' times in seconds."""
    intervals = 1000 * np.diff(beats)
    changes = np.diff(intervals)
    slow = dict.fromkeys(["log_lf", "log_hf", "lf_share"], np.nan)
    if len(changes) and beats[-1] - beats[0] >= SHORTEST_FOR_HEART_BANDS:
        evenly = np.interp(np.arange(beats[1], beats[-1], 1 / 4), beats[1:], intervals)
        powers = band_powers(evenly, 4, HEART_BANDS)
        slow = {name: powers[name] for name in slow}
    return {
        "beats_per_minute": 60_000 / intervals.mean(),
        "sdnn": intervals.std(ddof=1),
        "rmssd": np.sqrt(np.mean(changes**2)),
        "pnn50": np.mean(np.abs(changes) > 50),
        **slow,
    }


def _waves(x: Floats, rate: float, apart: float) -> tuple[Ints, float]:
    """The crests of a rhythm, and their typical height above the troughs."""
    swing = np.subtract(*np.percentile(x, [95, 5]))
    crests = _peaks(x, rate, apart, prominence=0.3 * swing)
    return crests, float(np.median(signal.peak_prominences(x, crests)[0]))


def _peaks(x: Floats, rate: float, apart: float, prominence: float) -> Ints:
    return signal.find_peaks(x, distance=max(1, apart * rate), prominence=prominence)[0]


def _filtered(x: Floats, rate: float, low: float, high: float) -> Floats:
    """What lies between two frequencies, with no delay."""
    for edge, kind in (low, "highpass"), (high, "lowpass"):
        if 0 < edge < rate / 2:
            sections = signal.butter(2, edge, kind, fs=rate, output="sos")
            x = signal.sosfiltfilt(sections, x, padlen=min(len(x) - 1, round(3 * rate / edge)))
    return x


class Kind(NamedTuple):
    labels: str  # a pattern for the word in a channel's name that tells its kind
    lowest_rate: float  # in Hz, below which the signal cannot be made out
    bands: Bands
    measure: Callable[[Floats, float], Measures]


ELECTRODES = r"(?:fp|af|f|ft|fc|t|c|tp|cp|p|po|o)(?:z|[1-9]|10)"  # of the 10-10 system
KINDS = {
    "eeg": Kind(
        f"eeg|^{ELECTRODES}",
        32,
        {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)},
        lambda *_: {},
    ),
    "emg": Kind("emg", 100, {"low": (20, 60), "middle": (60, 150), "high": (150, 450)}, _muscle),
    "ecg": Kind(
        "ecg|ekg", 50, {"waves": (1, 5), "qrs": (5, 15), "fast": (15, 40)}, _electrocardiogram
    ),
    "bvp": Kind("bvp|ppg|pleth", 10, {"pulse": (0.5, 3), "overtones": (3, 8)}, _blood_volume),
    "eda": Kind(
        "eda|gsr|scl?|skin_conductance", 2, {"slow": (0.05, 0.25), "fast": (0.25, 1)}, _skin
    ),
    "respiration": Kind(
        "resp|rsp|respiration|breathing",
        2,
        {"slow": (0.1, 0.25), "fast": (0.25, 0.5), "overtones": (0.5, 1)},
        _breathing,
    ),
}
