"""The columns of a table that give a start and an end, under their usual names and units."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import seconds
from paretofuse.errors import ContentError
from paretofuse.values import Floats

_ROLES = {
    "start": "start|onset|begin|beg|from|tmin",
    "end": "end|stop|finish|to|tmax",
    "duration": "duration|dur|length|len",
    "offset": "offset",  # an end beside an onset, but a start beside a duration
}
_UNITS = {
    "seconds": r"s|secs?|seconds?|ss\.msec|(?:hh?:)?mm:ss(?:\.\w+)?",
    "milliseconds": "ms|msecs?|millis|milliseconds?",
    "microseconds": "us|μs|microseconds?",
    "minutes": "mins?|minutes?",
    "samples": "samp|samples?",
    "frames": "frames?",
}
SECONDS_PER_UNIT = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "minutes": 60.0}
_SUBJECT = (
    "segment|seg|clip|utterance|utt|event|turn|chunk|window|speech|audio|video|timestamp|time|t"
)
_NAME = re.compile(
    rf"(?:(?:{_SUBJECT}|(?P<count>sample|frame))[_.]?)?"
    rf"(?:{'|'.join(f'(?P<{role}>{names})' for role, names in _ROLES.items())})"
    r"(?:[_.]?(?:time|timestamp|ts|t|at|offset))?"
    rf"(?:[_.]?(?:in_)?[(\[]?(?:{'|'.join(f'(?P<{u}>{n})' for u, n in _UNITS.items())})[)\]]?)?"
)

Rates = Callable[[str], Floats]  # given "samples" or "frames", how many a second in each row


class TimeColumn(NamedTuple):
    name: str
    role: str  # start, end or duration
    unit: str


def time_columns(columns: Iterable[str]) -> list[str]:
    """The column keys that give a start, an end or a duration.

    The list is empty unless they mark a stretch of time: a lone `duration` is a measurement.
    """
    return [column.name for column in _time_columns(columns)]


def _time_columns(columns: Iterable[str]) -> list[TimeColumn]:
    found = []
    for name in columns:
        if match := _NAME.fullmatch(name):
            counted = f"{match['count']}s" if match["count"] else "seconds"
            role = next(role for role in _ROLES if match[role])
            found.append(TimeColumn(name, role, next((u for u in _UNITS if match[u]), counted)))
    roles = {column.role for column in found}
    if {"start", "end"} <= roles:
        found = [column for column in found if column.role != "offset"]
    offset = "end" if "start" in roles else "start"
    found = [each._replace(role=offset) if each.role == "offset" else each for each in found]
    roles = {column.role for column in found}
    return found if "start" in roles and len(roles) > 1 else []


def choose_time_columns(columns: Iterable[str]) -> tuple[list[TimeColumn], list[TimeColumn]]:
    """The columns to read the start from, and those to read the end or else the duration from.

    Times go before counts of samples or frames, and a plain `start` or `end` before other names.
    """
    found = _time_columns(columns)

    def best(*roles: str) -> list[TimeColumn]:
        ranks = {
            each: (each.unit in SECONDS_PER_UNIT, each.role != "duration", each.name in roles)
            for each in found
            if each.role in roles
        }
        return [each for each, rank in ranks.items() if rank == max(ranks.values())]

    return best("start"), best("end", "duration")


def read_times(rows: pd.DataFrame, rates: Rates | None = None) -> tuple[Floats, Floats, bool]:
    """Each row's start and end in seconds, NaN if empty, and whether durations gave the ends."""
    start_columns, end_columns = choose_time_columns(rows)
    starts, ends = (_agreed(rows, columns, rates) for columns in (start_columns, end_columns))
    from_duration = end_columns[0].role == "duration"
    return starts, np.nan_to_num(starts) + ends if from_duration else ends, from_duration


def _agreed(rows: pd.DataFrame, columns: list[TimeColumn], rates: Rates | None) -> Floats:
    """Several columns may give the same time, as in ELAN's export, but must not differ."""
    first, *others = (_in_seconds(rows, column, rates) for column in columns)
    for column, other in zip(columns[1:], others, strict=True):
        if (differ := ~np.isclose(first, other, rtol=0, atol=0.01, equal_nan=True)).any():
            raise ContentError(
                f"line {rows.index[differ.argmax()]}: {columns[0].name} and {column.name} differ, "
                f"and either could be the {column.role}. Rename the one that is not."
            )
    return first


def _in_seconds(rows: pd.DataFrame, column: TimeColumn, rates: Rates | None) -> Floats:
    values = seconds(rows[[column.name]], SECONDS_PER_UNIT.get(column.unit, 1))[:, 0]
    if column.unit in SECONDS_PER_UNIT:
        return values
    if rates is None:
        raise ContentError(f"{column.name} counts {column.unit}. Give the times in seconds.")
    return values / rates(column.unit)
