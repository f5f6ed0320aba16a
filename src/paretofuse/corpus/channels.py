"""One channel of a recording, as every reader of signals returns it."""

from typing import NamedTuple

from paretofuse.values import Floats

UNNAMED = "channel_{}"  # numbered from 1, where a device's file names none
MOST_GAPS = 0.5  # the share of a recording that may be lost


class Channel(NamedTuple):
    values: Floats  # evenly spaced; NaN where a sample is unknown
    rate: float
    unit: str | None = None  # None for a table that states no units
