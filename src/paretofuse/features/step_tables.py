"""Reading a clip's own table, which has a row a frame."""

from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import numbers, seconds
from paretofuse.corpus.sample_times import SECONDS, checked_timing, read_times
from paretofuse.corpus.segments import DECIMALS, WHOLE, Span, parsed, span_of
from paretofuse.corpus.tables import Header, read_rows
from paretofuse.errors import ContentError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.face_rows import Faces, read_faces
from paretofuse.values import Bools, Floats

TIME_COLUMNS = [*SECONDS, dialects.OPENSMILE_TIME, "start"]


class Steps(NamedTuple):
    """All the rows of a file."""

    values: Floats
    names: list[str]
    times: Floats | None
    usable: Bools
    faces: Faces


class StepTable(ClipExtractor):
    def __init__(
        self, frame_rate: float | None = None, least_confidence: float = 0, face: int | None = None
    ) -> None:
        self.frame_rate, self.least_confidence, self.face = frame_rate, least_confidence, face

    def header(self, data: bytes) -> Header:
        raise NotImplementedError

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        raise NotImplementedError

    def inspect(self, file: IO[bytes]) -> None:
        if span_of(file):
            self.steps(file)
        else:
            parsed(file, self.header)

    def steps(self, file: IO[bytes], timed: bool = False) -> Features:
        """The clip's rows that hold a value, and in which a tracker found the one person's face."""
        span = span_of(file)
        values, names, times, own, faces = parsed(file, self._read, timed or bool(span))
        if span and times is not None:
            own = own & _within(span, times)
        own = faces.of(own, self.face)
        start = (span or WHOLE).start
        return Features(values[own], names, None if times is None else times[own] - start)

    def _read(self, data: bytes, timed: bool) -> Steps:
        header = self.header(data)
        rows = read_rows(header, as_text=())
        values, names = self.measures(rows)
        faces = read_faces(rows, np.asarray(~np.isnan(values).all(axis=1)), self.least_confidence)
        usable = faces.found
        times = self._times(rows, header.line, faces) if timed else None
        if times is not None and dialects.OPENSMILE_TIME in rows:
            usable = usable & ~dialects.is_padding(times)
        return Steps(values, names, times, usable, faces)

    def _times(self, rows: pd.DataFrame, header_line: int, faces: Faces) -> Floats:
        column = next((name for name in TIME_COLUMNS if name in rows), None)
        if not self.frame_rate:
            if column is None:
                raise ContentError(
                    "it does not say when each row was taken. Give it a `time` column in seconds, "
                    "or set `frame_rate`."
                )
            times = seconds(rows[[column]])[:, 0]
        elif "frame" in rows:
            frames = numbers(rows[["frame"]], np.float64)[:, 0]
            times = (frames - (0 not in frames)) / self.frame_rate  # some count from 1
        elif faces.frame is not None:
            times = faces.frame / self.frame_rate
        elif column and len(rows) > 1 and (stated := read_times(rows[column], "")).increase():
            # Rows alone would hide the frames that were dropped.
            times = checked_timing(stated, self.frame_rate, "`frame_rate`").places / self.frame_rate
        else:
            times = (rows.index.to_numpy() - header_line - 1) / self.frame_rate
        if np.isnan(times).any():
            raise ContentError(f"line {rows.index[np.isnan(times)][0]} has no time. Fill it in.")
        return times.round(DECIMALS)


def _within(span: Span, times: Floats) -> Bools:
    """A tracker may write nothing after it lost the face, so only the start must lie inside."""
    if len(times):
        Span(span.start).expect_within(times.max() + 10.0**-DECIMALS)
    return (times >= span.start) & (times < span.end)
