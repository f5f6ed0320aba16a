"""One channel of a recording, and its unit, however a recorder spells it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from unicodedata import normalize

from paretofuse.errors import ClipProblem
from paretofuse.values import Floats

UNNAMED = "channel_{}"  # numbered from 1, where a device's file names none
MAX_GAP_SHARE = 0.5  # the share of a recording that may be lost

MICROVOLTS, MICROSIEMENS = "uV", "uS"
# What one of each is in millionths. A capital M means milli too, as nobody records megavolts.
_PREFIXES = {
    **{"": 1e6, "m": 1e3, "milli": 1e3, "u": 1, "micro": 1},
    **{"n": 1e-3, "nano": 1e-3, "p": 1e-6, "pico": 1e-6},
}
_PREFIX = "|".join(_PREFIXES)
_QUANTITIES = {MICROVOLTS: "v|volts?", MICROSIEMENS: "s|siemens|mhos?"}
_SECONDS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|usecs?|micros|microseconds?": 1e-6,
    "ns|nsecs?|nanos|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
}
_OTHER_UNITS = (
    r"a\.?u\.?|n\.?u\.?|adu|adc|counts?|ticks|no_?units?|units?|percent|hz|bpm|g|mm|cm|mmhg|"
    r"[km]?ohms?|°c|degc|celsius|n/a|(?:[hmsdy]+[:./_])+[hmsdyf]+|[%?_]*"
)
# Micro as Unicode, Shift JIS, code page 437 and twice-encoded UTF-8 give it, and as a lost letter.
_MICRO = re.compile("^(?:\xe2\u03bc|\u03bc|\xee1\u20444|\x83\xea|\xe6|\ufffd|\\?(?=[vs]))")


class Channel(NamedTuple):
    """One signal of a recording."""

    values: Floats  # evenly spaced; NaN where a sample is unknown
    rate: float
    unit: str | None = None  # None for a table that states no units

    @property
    def seconds(self) -> float:
        """The length of the signal."""
        return len(self.values) / self.rate


def normalise_unit(spelled: str) -> str:
    """Return a unit in lower case, without brackets or spaces, and with u for micro."""
    bare = re.sub(r"[\s\0'\"()\[\]]|(?<=micro)[_-]|(?<=milli)[_-]", "", spelled.casefold())
    return _MICRO.sub("u", normalize("NFKC", bare))


def unit_conversion(spelled: str) -> tuple[float, str] | None:
    """Return the factor to microvolts or microsiemens and that unit, or None for other units."""
    for unit, names in _QUANTITIES.items():
        if match := re.fullmatch(f"({_PREFIX})(?:{names})", normalise_unit(spelled)):
            return _PREFIXES[match[1]], unit
    return None


def in_seconds(spelled: str) -> float | None:
    """Return the seconds in a unit of time, or None for any other unit."""
    unit = normalise_unit(spelled)
    return next((size for names, size in _SECONDS.items() if re.fullmatch(names, unit)), None)


def is_unit(cell: str) -> bool:
    """Return whether a cell names a unit of measurement."""
    is_other = re.fullmatch(_OTHER_UNITS, normalise_unit(cell))
    return bool(unit_conversion(cell) or in_seconds(cell) or is_other)


def unit_problems(units: Mapping[str, Mapping[str, str]]) -> Iterator[ClipProblem]:
    """Name the files that measure a channel in another unit than most, given each file's units.

    Their features would differ in scale, and a model would learn the recorder from that.
    """
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for channels in units.values():
        for channel, unit in channels.items():
            counts[channel][unit] += 1
    usual = {channel: tally.most_common(1)[0][0] for channel, tally in counts.items()}
    for clip, channels in units.items():
        if odd := next((name for name, unit in channels.items() if unit != usual[name]), None):
            yield ClipProblem(
                clip,
                f"the unit of its channel {odd} ({channels[odd]}) is not that of the other files "
                f"({usual[odd]}). Export all recordings in one unit, and state it in each.",
            )
