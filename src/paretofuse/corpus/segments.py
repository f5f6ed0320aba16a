"""Stretches of longer files as samples, which a manifest lists with their times."""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import IO, Any, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd

from paretofuse.corpus.formats import content
from paretofuse.corpus.times import SECONDS_PER_UNIT, Rates, choose_time_columns, read_times
from paretofuse.errors import ContentError

T = TypeVar("T")

DECIMALS = 6  # so that a time is the same however it was spelled
OVERHANG = 1.0  # seconds; annotators round up, and a file's tracks seldom end together
_DATE_OR_WORDS = r"\D*|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*"


class Span(NamedTuple):
    start: float  # seconds
    end: float = math.inf

    def __str__(self) -> str:
        times = (np.format_float_positional(time, trim="-") for time in self)
        return "-".join(times).removesuffix("inf")

    def at(self, rate: float) -> slice:
        """Its samples, at this many a second."""
        end = round(self.end * rate) if self.end < math.inf else None
        return slice(round(self.start * rate), end)

    def expect_within(self, length: float) -> None:
        if self.start >= length or length + OVERHANG < self.end < math.inf:
            raise ContentError(
                f"the file ends at {length:.6g} s, before this segment does. Give times in "
                "seconds or, if the files are cut already, rename the columns of times."
            )


WHOLE = Span(0)


class Segment(str):
    """It stands in for a file's URL, and reads as URL@START-END."""

    url: str
    span: Span

    @classmethod
    def of(cls, url: str, span: Span) -> Self:
        segment = cls(named(url, span))
        segment.url, segment.span = url, span
        return segment


def named(whole: str, span: Span) -> str:
    """A segment's id, address or digest, given its file's."""
    return whole if span == WHOLE else f"{whole}@{span}"


def file_of(clip: str) -> str:
    return clip.url if isinstance(clip, Segment) else clip


def clip_digest(clip: str | None, by_url: Mapping[str, str]) -> str | None:
    """Of a file or a segment, given the digests of the files that exist."""
    digest = by_url.get(file_of(clip or ""))
    return named(digest, clip.span) if digest and isinstance(clip, Segment) else digest


def split_digest(digest: str) -> tuple[str, Span]:
    """The digest of a clip's file, and the clip's span."""
    whole, _, times = digest.partition("@")
    return whole, Span(*map(float, filter(None, times.split("-")))) if times else WHOLE


def overlapping(digests: Iterable[str], others: Iterable[str]) -> set[str]:
    """The clips that share some of a recording with any of the others."""
    spans = defaultdict(list)
    for whole, span in map(split_digest, others):
        spans[whole].append(span)
    return {
        digest
        for digest in digests
        for whole, own in [split_digest(digest)]
        if any(own.start < other.end and other.start < own.end for other in spans[whole])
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
    """A `start_time` may be the date of a recording, and an `onset` that of an illness."""
    starts, ends = choose_time_columns(rows)
    if not starts or not (can_count or {starts[0].unit, ends[0].unit} <= set(SECONDS_PER_UNIT)):
        return False
    cells = rows[starts[0].name].dropna()
    if (starts[0].name, ends[0].name) == ("start", "end") or cells.dtype.kind in "if":
        return True
    return not cells.astype(str).str.fullmatch(_DATE_OR_WORDS).all()


class Excerpt(io.RawIOBase):
    """What an extractor is handed for a segment. It has no bytes of its own, so that an extractor
    which knows nothing of segments cannot take the whole file for one."""

    def __init__(self, whole: IO[bytes], span: Span, memory: dict[Hashable, Any]) -> None:
        self.whole, self.span, self.memory = whole, span, memory

    def readinto(self, *_: Any) -> NoReturn:
        raise ContentError("its extractor reads whole files only. Cut the segments into files.")

    seek = fileno = readinto


def span_of(file: object) -> Span | None:
    return file.span if isinstance(file, Excerpt) else None


def whole_of(file: IO[bytes] | Excerpt) -> IO[bytes]:
    return file.whole if isinstance(file, Excerpt) else file


def parsed(file: IO[bytes] | Excerpt, parse: Callable[..., T], *arguments: Hashable) -> T:
    """`parse` of the whole file's bytes, once for all of its segments."""
    memory, key = file.memory if isinstance(file, Excerpt) else {}, (parse, arguments)
    if key not in memory:
        try:
            memory[key] = parse(content(whole_of(file)), *arguments)
        except ContentError as error:
            memory[key] = error
    if isinstance(memory[key], ContentError):
        raise memory[key].with_traceback(None)
    return memory[key]
