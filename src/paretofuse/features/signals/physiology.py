"""What is measured on one channel of each kind of biosignal.

Each measure is given a signal whose gaps were bridged by straight lines, and where those lie.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d

from paretofuse.corpus.channels import Channel
from paretofuse.corpus.signals import ELECTRODES
from paretofuse.values import Bools, Floats, Ints

LONGEST_STILL, SHORTEST_DROPOUT = 2, 0.25  # seconds

Measures = dict[str, float]
Bands = Mapping[str, tuple[float, float]]  # in Hz

CYCLES_IN_A_SEGMENT = 2  # of the slowest band, in Welch's method
HEART_BANDS = {"lf": (0.04, 0.15), "hf": (0.15, 0.4)}
SHORTEST_FOR_HEART_BANDS = 60  # seconds
MIN_BEAT_CORRELATION = 0.66  # the mean correlation of a heartbeat with the average one
SMALLEST_SKIN_RESPONSE = 0.02  # microsiemens
SHORTEST_SKIN_RESPONSE = 1  # seconds


class Gaps:
    """Where a signal lost samples, and which of its beats and breaths can still be trusted."""

    def __init__(self, missing: Bools, rate: float) -> None:
        self.missing, self.rate = missing, rate

    def longer_than(self, seconds: float) -> Bools:
        """Mark the samples in gaps of more than this length. A gap of one sample never counts."""
        starts, ends = _runs(self.missing)
        long = ends - starts > max(1, seconds * self.rate)
        return _within(starts[long], ends[long], len(self.missing))

    def near(self, seconds: float) -> Bools:
        """Mark the samples at which a gap may have shifted or created a peak of this width."""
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
    opened = np.bincount(starts.clip(0, length), minlength=length + 1)
    closed = np.bincount(ends.clip(0, length), minlength=length + 1)
    return np.asarray((opened - closed).cumsum()[:length] > 0)


def statistics(x: Floats, rate: float, gaps: Gaps) -> Measures:
    """Return the moments, the trend, and Hjorth's mobility (in Hz) and complexity."""
    x = np.where(gaps.longer_than(0), np.nan, x)
    spread, speed, bend = (_known(np.diff(x, order)).std() for order in range(3))
    places, x = np.flatnonzero(~np.isnan(x)), _known(x)
    standard = (x - x.mean()) / spread
    time = (places - places.mean()) / rate
    return {
        "mean": x.mean(),
        "log_std": np.log(spread),
        "skewness": np.mean(standard**3),
        "kurtosis": np.mean(standard**4) - 3,
        "slope": time @ x / (time @ time),
        "mobility": speed / spread * rate / (2 * np.pi),
        "complexity": bend * spread / speed**2,
    }


def band_powers(x: Floats, rate: float, bands: Bands, lost: Bools) -> Measures:
    """Return each band's log power and share of the total. A band above Nyquist's rate is NaN."""
    slowest = min(min(low or high, high - low) for low, high in bands.values())
    segment = min(len(x), max(2, round(CYCLES_IN_A_SEGMENT * rate / slowest)))
    frequencies, density = _spectrum(x, rate, segment, lost)
    # A bin on a band's edge counts in part, so that a slightly different rate changes little.
    edges = np.r_[0, frequencies + rate / segment / 2].clip(max=rate / 2)
    power = {
        name: density @ np.diff(edges.clip(low, high)) if low < rate / 2 else np.nan
        for name, (low, high) in bands.items()
    }
    total = np.nansum(list(power.values()))
    logs = {f"log_{name}": np.log(value) for name, value in power.items()}
    return logs | {f"{name}_share": value / total for name, value in power.items()}


def _spectrum(x: Floats, rate: float, segment: int, lost: Bools) -> tuple[Floats, Floats]:
    """Welch's frequencies and densities, from the segments that lost least."""
    if not lost.any():
        return signal.welch(x, rate, nperseg=segment)
    frequencies, _, densities = signal.spectrogram(x, rate, "hann", segment, segment // 2)
    energy = signal.get_window("hann", segment) ** 2
    kept = sliding_window_view(~lost, segment)[:: segment - segment // 2] @ energy / energy.sum()
    # The best third of the segments count most, so there is an answer even if all have gaps.
    weights = (1 - kept + np.percentile(1 - kept, 33) + 1e-3) ** -3
    return frequencies, densities @ weights / (kept @ weights)


def r_peaks(ecg: Floats, rate: float) -> Ints:
    """Find an ECG's heartbeats as bursts of 5 to 15 Hz (Pan and Tompkins), in either polarity."""
    qrs = _filtered(ecg, rate, 5, 15)
    energy = np.sqrt(uniform_filter1d(np.gradient(qrs) ** 2, round(0.12 * rate)).clip(0))
    bursts = _peaks(energy, rate, apart=0.25, prominence=0.4 * np.percentile(energy, 95))
    around = _around(bursts, round(0.06 * rate), len(ecg))
    upwards = qrs[around].max(axis=1).sum() >= -qrs[around].min(axis=1).sum()
    return around[np.arange(len(around)), (qrs if upwards else -qrs)[around].argmax(axis=1)]


def _electrocardiogram(x: Floats, rate: float, gaps: Gaps) -> Measures:
    """Measure the heart rate. Peaks that differ in shape, as from a loose lead, are no beats."""
    beats, reach = r_peaks(x, rate), round(0.2 * rate)
    beats = beats[~gaps.near(0.1)[beats]]
    shapes = _filtered(x, rate, 1, 40)[_around(beats, reach, len(x))]
    likeness = np.mean([np.corrcoef(shape, shapes.mean(axis=0))[0, 1] for shape in shapes])
    return _heart(beats if likeness >= MIN_BEAT_CORRELATION else beats[:0], rate, gaps)


def _around(places: Ints, reach: int, length: int) -> Ints:
    return (places[:, None] + np.arange(-reach, reach + 1)).clip(0, length - 1)


def _blood_volume(x: Floats, rate: float, gaps: Gaps) -> Measures:
    beats, height = _waves(_filtered(x, rate, 0.5, 4), rate, gaps, apart=0.3)
    return _heart(beats, rate, gaps) | {"log_amplitude": np.log(height)}


def _breathing(x: Floats, rate: float, gaps: Gaps) -> Measures:
    breaths, depth = _waves(_filtered(x, rate, 0.05, 1), rate, gaps, apart=1)
    intervals = np.diff(breaths)[gaps.are_consecutive(breaths)] / rate
    return {
        "breaths_per_minute": 60 / intervals.mean(),
        "interval_std": intervals.std(ddof=1),
        "log_depth": np.log(depth),
    }


def _skin(x: Floats, rate: float, gaps: Gaps) -> Measures:
    """Measure skin conductance responses, the quick rises above the slowly drifting level."""
    smooth = _filtered(x, rate, 0, 1)
    phasic = smooth - _filtered(x, rate, 0, 0.05)
    tops, properties = signal.find_peaks(smooth, prominence=SMALLEST_SKIN_RESPONSE)
    known = ~gaps.longer_than(SHORTEST_SKIN_RESPONSE)
    heights = properties["prominences"][known[tops]]
    return {
        "responses_per_minute": len(heights) * 60 * rate / known.sum(),
        "response_height": heights.mean() if len(heights) else 0,
        "phasic_std": phasic[known].std(),
    }


def _muscle(x: Floats, rate: float, gaps: Gaps) -> Measures:
    active = _filtered(x, rate, 20, np.inf)  # movement and the heart lie below
    lost = gaps.longer_than(0)
    frequencies, density = _spectrum(active, rate, min(len(x), round(rate / 2)), lost)
    return {
        "log_rms": np.log(active[~lost].std()),
        "log_mean_absolute": np.log(np.abs(active[~lost]).mean()),
        "zero_crossings": np.mean(np.diff(active > 0)[~lost[1:] & ~lost[:-1]]) * rate,
        "median_frequency": frequencies[np.searchsorted(density.cumsum(), density.sum() / 2)],
    }


def _heart(places: Ints, rate: float, gaps: Gaps) -> Measures:
    """The rate and its variability, from the samples at which the heart beat."""
    beats, usable = places / rate, gaps.are_consecutive(places)
    intervals = 1000 * np.diff(beats)
    changes = np.diff(intervals)[usable[1:] & usable[:-1]]
    intervals = intervals[usable]
    slow = dict.fromkeys(["log_lf", "log_hf", "lf_share"], np.nan)
    if len(changes) and beats[-1] - beats[0] >= SHORTEST_FOR_HEART_BANDS:
        ticks = np.arange(beats[1], beats[-1], 1 / 4)
        ends, coverage = beats[1:][usable], np.interp(ticks, beats[1:], usable)
        # A straight line over lost beats would turn the rhythm of breathing into slow power.
        curve = CubicSpline(ends, intervals)(ticks).clip(intervals.min(), intervals.max())
        evenly = np.where(coverage < 1, curve, np.interp(ticks, ends, intervals))
        powers = band_powers(evenly, 4, HEART_BANDS, Gaps(coverage < 0.5, 4).longer_than(3))
        slow = {name: powers[name] for name in slow}
    return {
        "beats_per_minute": 60_000 / intervals.mean(),
        "sdnn": intervals.std(ddof=1),
        "rmssd": np.sqrt(np.mean(changes**2)),
        "pnn50": np.mean(np.abs(changes) > 50),
        **slow,
    }


def _waves(x: Floats, rate: float, gaps: Gaps, apart: float) -> tuple[Ints, float]:
    """The crests of a rhythm, and their typical height above the troughs."""
    swing = np.subtract(*np.percentile(x[~gaps.missing], [95, 5]))
    crests = _peaks(x, rate, apart, prominence=0.3 * swing)
    crests = crests[~gaps.near(apart)[crests]]
    return crests, float(np.median(signal.peak_prominences(x, crests)[0]))


def _peaks(x: Floats, rate: float, apart: float, prominence: float) -> Ints:
    return signal.find_peaks(x, distance=max(1, apart * rate), prominence=prominence)[0]


def _known(x: Floats) -> Floats:
    return x[~np.isnan(x)]


def _filtered(x: Floats, rate: float, low: float, high: float) -> Floats:
    """Apply a zero-phase band-pass filter."""
    for edge, kind in (low, "highpass"), (high, "lowpass"):
        if 0 < edge < rate / 2:
            sections = signal.butter(2, edge, kind, fs=rate, output="sos")
            x = signal.sosfiltfilt(sections, x, padlen=min(len(x) - 1, round(3 * rate / edge)))
    return x


class Kind(NamedTuple):
    """How one kind of biosignal is recognised and measured."""

    labels: str  # a pattern for the word in a channel's name that tells its kind
    lowest_rate: float  # in Hz, below which the signal cannot be made out
    bands: Bands
    measure: Callable[[Floats, float, Gaps], Measures]
    bridged: float = 0  # seconds; a straight line over a gap this short keeps the band powers
    is_never_still: bool = True  # so that a constant stretch is a dropout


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
    "bvp": Kind(
        "bvp|ppg|pleth", 10, {"pulse": (0.5, 3), "overtones": (3, 8)}, _blood_volume, bridged=0.05
    ),
    "eda": Kind(
        "eda|gsr|scl?|skin_conductance",
        2,
        {"slow": (0.05, 0.25), "fast": (0.25, 1)},
        _skin,
        bridged=SHORTEST_SKIN_RESPONSE,
        is_never_still=False,
    ),
    "respiration": Kind(
        "resp|rsp|respiration|breathing",
        2,
        {"slow": (0.1, 0.25), "fast": (0.25, 0.5), "overtones": (0.5, 1)},
        _breathing,
        bridged=0.25,
        is_never_still=False,
    ),
}
