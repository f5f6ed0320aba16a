"""Stretches of longer files as samples, and the columns of a table that give their times."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import IO, Any, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import seconds
from paretofuse.corpus.formats import table_bytes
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
T = TypeVar("T")

DECIMALS = 6  # so that a time is the same however it was spelled
OVERHANG = 1.0  # seconds; annotators round up, and a file's tracks seldom end together
_DATE_OR_WORDS = r"\D*|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*"


class TimeColumn(NamedTuple):
    """A column that gives the start, end or duration of each row's segment."""

    name: str
    role: str  # start, end or duration
    unit: str


def time_columns(columns: Iterable[str]) -> list[str]:
    """The column keys that give a start, an end or a duration.

    The list is empty unless they mark a stretch of time: a lone `duration` is a measurement.
    """
    return [column.name for column in _time_columns(columns)]


def _time_columns(columns: Iterable[str]) -> list[TimeColumn]:
    timed = []
    for name in columns:
        if match := _NAME.fullmatch(name):
            counted = f"{match['count']}s" if match["count"] else "seconds"
            role = next(role for role in _ROLES if match[role])
            timed.append(TimeColumn(name, role, next((u for u in _UNITS if match[u]), counted)))
    roles = {column.role for column in timed}
    if {"start", "end"} <= roles:
        timed = [column for column in timed if column.role != "offset"]
    offset = "end" if "start" in roles else "start"
    timed = [col._replace(role=offset) if col.role == "offset" else col for col in timed]
    roles = {column.role for column in timed}
    return timed if "start" in roles and len(roles) > 1 else []


def choose_time_columns(columns: Iterable[str]) -> tuple[list[TimeColumn], list[TimeColumn]]:
    """The columns to read the start from, and those to read the end or else the duration from.

    Times go before counts of samples or frames, and a plain `start` or `end` before other names.
    """
    timed = _time_columns(columns)

    def best(*roles: str) -> list[TimeColumn]:
        ranks = {
            col: (col.unit in SECONDS_PER_UNIT, col.role != "duration", col.name in roles)
            for col in timed
            if col.role in roles
        }
        return [column for column, rank in ranks.items() if rank == max(ranks.values())]

    return best("start"), best("end", "duration")


def read_times(rows: pd.DataFrame, rates: Rates | None = None) -> tuple[Floats, Floats, bool]:
    """Return the rows' starts and ends in seconds, and whether durations gave the ends.

    An empty cell gives NaN.
    """
    start_columns, end_columns = choose_time_columns(rows)
    starts = _consistent_times(rows, start_columns, rates)
    ends = _consistent_times(rows, end_columns, rates)
    from_duration = end_columns[0].role == "duration"
    return starts, np.nan_to_num(starts) + ends if from_duration else ends, from_duration


def _consistent_times(rows: pd.DataFrame, columns: list[TimeColumn], rates: Rates | None) -> Floats:
    """Read a time that several columns may give, as in ELAN's export, and check that they agree."""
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


class Span(NamedTuple):
    """An interval of a file, in seconds."""

    start: float  # seconds
    end: float = math.inf

    def __str__(self) -> str:
        times = (np.format_float_positional(time, trim="-") for time in self)
        return "-".join(times).removesuffix("inf")

    def at(self, rate: float) -> slice:
        """Return the slice of samples that it covers, at this many a second."""
        end = round(self.end * rate) if self.end < math.inf else None
        return slice(round(self.start * rate), end)

    def expect_within(self, length: float) -> None:
        """Raise ContentError unless it fits in a file of this many seconds."""
        if self.start >= length or length + OVERHANG < self.end < math.inf:
            raise ContentError(
                f"the file ends at {length:.6g} s, before this segment does. Give times in "
                "seconds or, if the files are cut already, rename the columns of times."
            )


WHOLE = Span(0)


class Segment(str):
    """The address of part of a file, written URL@START-END. It is used wherever a URL is."""

    url: str
    span: Span

    @classmethod
    def of(cls, url: str, span: Span) -> Self:
        """Return the segment of this file and span."""
        segment = cls(segment_name(url, span))
        segment.url, segment.span = url, span
        return segment


def segment_name(whole: str, span: Span) -> str:
    """Return a segment's id, address or digest, given that of its file."""
    return whole if span == WHOLE else f"{whole}@{span}"


def file_of(clip: str) -> str:
    """Return the URL of a clip's file."""
    return clip.url if isinstance(clip, Segment) else clip


def clip_digest(clip: str | None, by_url: Mapping[str, str]) -> str | None:
    """Return the digest of a file or segment, or None if `by_url` lacks its file."""
    digest = by_url.get(file_of(clip or ""))
    return segment_name(digest, clip.span) if digest and isinstance(clip, Segment) else digest


def split_digest(digest: str) -> tuple[str, Span]:
    """Split a clip's digest into the digest of its file and its span."""
    whole, _, times = digest.partition("@")
    return whole, Span(*map(float, filter(None, times.split("-")))) if times else WHOLE


def overlapping(digests: Iterable[str], others: Iterable[str]) -> set[str]:
    """Return the clips that overlap any of the others in the same recording."""
    spans = defaultdict(list)
    for whole, span in map(split_digest, others):
        spans[whole].append(span)
    return {
        digest
        for digest in digests
        for whole, part in [split_digest(digest)]
        if any(part.start < other.end and other.start < part.end for other in spans[whole])
    }


def read_spans(rows: pd.DataFrame, rates: Rates | None = None) -> list[Span]:
    """Each row's segment. An empty start is the file's start, and an empty end or NaT its end.

    Times that count samples or frames need `rates`.
    """
    if not _marks_segments(rows, can_count=rates is not None):
        return [WHOLE] * len(rows)
    names = " and ".join(columns[0].name for columns in choose_time_columns(rows))
    advice = f"Unless they mark segments, rename {names}."
    try:
        times = np.column_stack(read_times(rows, rates)[:2]).round(DECIMALS)
    except ContentError as error:
        raise ContentError(f"{error} {advice}") from None
    starts, ends = np.where(np.isnan(times), WHOLE, times).T
    if (wrong := (starts < 0) | (ends <= starts)).any():
        raise ContentError(
            f"line {rows.index[wrong.argmax()]}: its segment starts before 0, or ends no later "
            f"than it starts. Correct it. {advice}"
        )
    return list(map(Span, np.abs(starts).tolist(), ends.tolist()))  # -0.0 would spell another key


def _marks_segments(rows: pd.DataFrame, can_count: bool) -> bool:
    """Return whether the time columns mark segments. A `start_time` may also be a date."""
    starts, ends = choose_time_columns(rows)
    if not starts or not (can_count or {starts[0].unit, ends[0].unit} <= set(SECONDS_PER_UNIT)):
        return False
    cells = rows[starts[0].name].dropna()
    if (starts[0].name, ends[0].name) == ("start", "end") or cells.dtype.kind in "if":
        return True
    return not cells.astype(str).str.fullmatch(_DATE_OR_WORDS).all()


class Excerpt(io.RawIOBase):
    """The file object that an extractor is given for a segment.

    Reading it raises an error, so that an extractor which knows nothing of segments cannot mistake
    the whole file for one.
    """

    def __init__(self, whole: IO[bytes], span: Span, memory: dict[Hashable, Any]) -> None:
        self.whole, self.span, self.memory = whole, span, memory

    def readinto(self, *_: Any) -> NoReturn:
        raise ContentError("its extractor reads whole files only. Cut the segments into files.")

    seek = fileno = readinto


def span_of(file: object) -> Span | None:
    """Return the span of an Excerpt, or None for a whole file."""
    return file.span if isinstance(file, Excerpt) else None


def whole_of(file: IO[bytes] | Excerpt) -> IO[bytes]:
    """Return the whole file behind an Excerpt, or the file itself."""
    return file.whole if isinstance(file, Excerpt) else file


def parse_once(file: IO[bytes] | Excerpt, parse: Callable[..., T], *arguments: Hashable) -> T:
    """Call `parse` on the whole file's bytes, and share the result among all its segments."""
    memory, key = file.memory if isinstance(file, Excerpt) else {}, (parse, arguments)
    if key not in memory:
        try:
            memory[key] = parse(table_bytes(whole_of(file)), *arguments)
        except ContentError as error:
            memory[key] = error
    if isinstance(memory[key], ContentError):
        raise memory[key].with_traceback(None)
    return memory[key]
