"""Band powers and statistics of a biosignal, for each channel or group of channels."""

import re
import warnings
from typing import IO, Any

import numpy as np

from paretofuse.corpus.channels import UNNAMED, Channel
from paretofuse.corpus.signals import clip_channels
from paretofuse.corpus.spelling import fits_pattern
from paretofuse.corpus.tables import column_key
from paretofuse.errors import ContentError, NoTrackError, format_list, suggest
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.signals import physiology
from paretofuse.features.signals.physiology import KINDS, Bands, Gaps, Measures
from paretofuse.values import Floats

Groups = dict[str, list[Channel]]

MIN_SAMPLES = 8


class Biosignal(ClipExtractor):
    """Extract one vector a recording: statistics, band powers and the signal's own measures."""

    def __init__(
        self,
        signal: str,
        channels: list[str] | dict[str, list[str]] | None,
        bands: Bands | None,
        sample_rate: float | None,
    ) -> None:
        self.signal, self.kind = signal, KINDS[signal]
        self.channels = channels
        self.bands = dict(sorted((bands or self.kind.bands).items()))
        self.sample_rate = sample_rate
        probe = np.sin(np.arange(MIN_SAMPLES))
        self._measures = list(self._measure(probe, self.kind.lowest_rate))

    def inspect(self, file: IO[bytes]) -> None:
        self._select_channels(file)

    def extract(self, file: IO[bytes]) -> Features | None:
        groups = self._groups(file)
        values = self._describe(groups, 0, _seconds(groups))
        return None if np.isnan(values).all() else Features(values, self._names(groups))

    def units(self, file: IO[bytes]) -> dict[str, str]:
        recorded, named = self._select_channels(file)
        used = (name for names in named.values() for name in names)
        return {name: unit for name in used if (unit := recorded[name].unit)}

    def _groups(self, file: IO[bytes]) -> Groups:
        recorded, named = self._select_channels(file)
        if self.kind.is_never_still:
            used = {name for names in named.values() for name in names}
            recorded = {name: physiology.without_dropouts(recorded[name]) for name in used}
        return {group: [recorded[name] for name in named[group]] for group in sorted(named)}

    def _select_channels(self, file: IO[bytes]) -> tuple[dict[str, Channel], dict[str, list[str]]]:
        """All of the file's channels, and the names of those in each group."""
        recorded = clip_channels(file, self.sample_rate)
        if list(recorded) == [UNNAMED.format(1)] and not self.channels:
            recorded = {self.signal: recorded[UNNAMED.format(1)]}
        if isinstance(self.channels, dict):
            named = {group: _matching(recorded, each) for group, each in self.channels.items()}
        else:
            chosen = (
                _matching(recorded, self.channels)
                if self.channels
                else self._default_channels(recorded)
            )
            named = {name: [name] for name in chosen}
        for name in (name for names in named.values() for name in names):
            if recorded[name].rate < self.kind.lowest_rate:
                raise ContentError(
                    f"{name} has {recorded[name].rate:g} samples a second, and {self.signal} takes "
                    f"at least {self.kind.lowest_rate:g}. If a table's times are in milliseconds, "
                    "call their column time_ms, or set `sample_rate`."
                )
            if self.signal == "eda" and "ohm" in (recorded[name].unit or ""):
                raise ContentError(
                    f"{name} is a resistance ({recorded[name].unit}), and eda takes a "
                    "conductance. Export it in microsiemens."
                )
        return recorded, named

    def _default_channels(self, recorded: dict[str, Channel]) -> list[str]:
        """The channels whose names say that they hold this signal."""
        if matching := [name for name in recorded if _kind_of(name) == self.signal]:
            return matching
        if any(map(_kind_of, recorded)):
            raise NoTrackError(f"it has no {self.signal} channel.")
        raise ContentError(
            f"none of its channels ({format_list(list(recorded))}) is named as {self.signal}. "
            "List the ones to use in `channels`."
        )

    def _names(self, groups: Groups) -> list[str]:
        return [f"{group}_{measure}" for group in groups for measure in self._measures]

    def _describe(self, groups: Groups, start: float, end: float) -> Floats:
        """Return each group's mean measures between two times, ignoring flat channels."""
        with warnings.catch_warnings(action="ignore"):  # a measure that none has stays NaN
            means = [
                np.nanmean(
                    [self._channel_measures(channel, start, end) for channel in channels], axis=0
                )
                for channels in groups.values()
            ]
        return np.concatenate(means, dtype=np.float32)

    def _channel_measures(self, channel: Channel, start: float, end: float) -> Floats:
        x = channel.values[round(start * channel.rate) : round(end * channel.rate)]
        (known,) = np.nonzero(~np.isnan(x))
        if len(known) < max(MIN_SAMPLES, len(x) / 2) or np.ptp(x[known]) == 0:
            return np.full(len(self._measures), np.nan)
        values = np.array(list(self._measure(x, channel.rate).values()))
        return np.where(np.isfinite(values), values, np.nan)

    def _measure(self, x: Floats, rate: float) -> Measures:
        """Measure one channel. Gaps are interpolated for the filters, then left out."""
        gaps = Gaps(np.isnan(x), rate)
        (known,) = np.nonzero(~gaps.missing)
        x = np.interp(np.arange(len(x)), known, x[known])
        with warnings.catch_warnings(action="ignore"):  # too few beats or breaths give NaN
            lost = gaps.longer_than(self.kind.bridged)
            powers = physiology.band_powers(x, rate, self.bands, lost)
            return physiology.statistics(x, rate, gaps) | powers | self.kind.measure(x, rate, gaps)


class BiosignalWindows(Biosignal):
    """Extract the features of `Biosignal` in a sliding window, as a sequence."""

    def __init__(self, window: float, hop: float, **settings: Any) -> None:
        super().__init__(**settings)
        self.window, self.hop = window, hop

    def extract(self, file: IO[bytes]) -> Features | None:
        groups = self._groups(file)
        starts = np.arange(0, _seconds(groups) - self.window + 1e-6, self.hop)
        values = np.array([self._describe(groups, at, at + self.window) for at in starts])
        if np.isnan(values).all():
            return None
        live = ~np.isnan(values).all(axis=1)
        return Features(values[live], self._names(groups), starts[live] + self.window / 2)


def _seconds(groups: Groups) -> float:
    return max(each.seconds for channels in groups.values() for each in channels)


def _kind_of(channel: str) -> str | None:
    """Return the signal that a channel's name suggests. EEG is tried last, as `emg_c3` is EMG."""
    for name, kind in reversed(KINDS.items()):
        if re.search(rf"(?<![a-z])(?:{kind.labels})(?![a-z])", channel):
            return name
    return None


def _matching(recorded: dict[str, Channel], wanted: list[str]) -> list[str]:
    """Return the wanted channels. `Fp1` also finds "EEG Fp1", and `*` stands for any text."""
    selected: set[str] = set()
    for name in wanted:
        pattern = column_key(name)
        matches = [key for key in recorded if fits_pattern(key, pattern)] or [
            key for key in recorded if fits_pattern(key.partition("_")[2], pattern)
        ]
        if not matches:
            raise ContentError(f"it has no channel {name!r}. {suggest(name, recorded)}")
        selected.update(matches)
    return sorted(selected)
