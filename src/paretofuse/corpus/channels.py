"""One channel of a recording, and its unit, however a recorder spells it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from unicodedata import normalize

from paretofuse.errors import ClipProblem
from paretofuse.values import Floats

UNNAMED = "channel_{}"  # numbered from 1, where a device's file names none
MOST_GAPS = 0.5  # the share of a recording that may be lost

MICROVOLTS, MICROSIEMENS, NO_UNIT = "uV", "uS", "no unit"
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
    values: Floats  # evenly spaced; NaN where a sample is unknown
    rate: float
    unit: str | None = None  # None for a table that states no units

    @property
    def seconds(self) -> float:
        return len(self.values) / self.rate


def plain_unit(spelled: str) -> str:
    """A unit in lower case, without brackets or spaces, and with u for micro."""
    bare = re.sub(r"[\s\0'\"()\[\]]|(?<=micro)[_-]|(?<=milli)[_-]", "", spelled.casefold())
    return _MICRO.sub("u", normalize("NFKC", bare))


def conversion(spelled: str) -> tuple[float, str] | None:
    """The factor that gives microvolts or microsiemens, and which. None for any other unit."""
    for unit, names in _QUANTITIES.items():
        if found := re.fullmatch(f"({_PREFIX})(?:{names})", plain_unit(spelled)):
            return _PREFIXES[found[1]], unit
    return None


def in_seconds(spelled: str) -> float | None:
    """The seconds that a unit of time lasts. None for any other unit."""
    unit = plain_unit(spelled)
    return next((size for names, size in _SECONDS.items() if re.fullmatch(names, unit)), None)


def is_unit(cell: str) -> bool:
    return bool(
        conversion(cell) or in_seconds(cell) or re.fullmatch(_OTHER_UNITS, plain_unit(cell))
    )


def unit_problems(units: Mapping[str, Mapping[str, str]]) -> Iterator[ClipProblem]:
    """Name the files that measure a channel in another unit than most, given each file's units.

    Their features would differ in scale, and a model would learn the recorder from that.
    """
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for channels in units.values():
        for channel, unit in channels.items():
            counts[channel][unit] += 1
    usual = {channel: found.most_common(1)[0][0] for channel, found in counts.items()}
    for clip, channels in units.items():
        if odd := next((name for name, unit in channels.items() if unit != usual[name]), None):
            yield ClipProblem(
                clip,
                f"the unit of its channel {odd} ({channels[odd]}) is not that of the other files "
                f"({usual[odd]}). Export all recordings in one unit, and state it in each.",
            )
