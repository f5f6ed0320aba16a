"""Extractors that read a table for each clip: features, action units or marker positions."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import numbers, seconds
from paretofuse.corpus.formats import table_bytes
from paretofuse.corpus.sample_times import SECONDS, checked_timing, read_times
from paretofuse.corpus.segments import DECIMALS, WHOLE, Span, parse_once, span_of
from paretofuse.corpus.tables import Header, find_header, positional_header, read_rows
from paretofuse.errors import ContentError, format_list
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.tables.columns import FeatureColumns, counter_columns
from paretofuse.features.tables.face_rows import (
    Faces,
    coordinates,
    read_faces,
    without_unseen_points,
)
from paretofuse.values import Bools, Floats

SKIPPING = "If it starts with columns of frames or times, count them in `skip_columns`."
TIME_COLUMNS = [*SECONDS, dialects.OPENSMILE_TIME, "start"]
NEVER_FEATURES = {"id", "file", "frame", "class", "label", *TIME_COLUMNS}
_ACTION_UNIT = re.compile(r"au_?\d+(?:_[rc])?")


class Steps(NamedTuple):
    """The parsed rows of a whole file, which all its segments share."""

    values: Floats
    names: list[str]
    times: Floats | None
    usable: Bools
    faces: Faces


class StepTable(ClipExtractor):
    """Base class of extractors that read a table with a row for each frame."""

    def __init__(
        self, frame_rate: float | None = None, least_confidence: float = 0, face: int | None = None
    ) -> None:
        self.frame_rate, self.least_confidence, self.face = frame_rate, least_confidence, face

    def header(self, data: bytes) -> Header:
        """Find the table's header, and refuse a table that lacks the needed columns."""
        raise NotImplementedError

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        """Return the (rows, features) values to use, and their names."""
        raise NotImplementedError

    def inspect(self, file: IO[bytes]) -> None:
        if span_of(file):
            self.steps(file)
        else:
            parse_once(file, self.header)

    def steps(self, file: IO[bytes], timed: bool = False) -> Features:
        """Return the clip's rows that hold a value and, if tracked, show the chosen face."""
        span = span_of(file)
        values, names, times, usable, faces = parse_once(file, self._read, timed or bool(span))
        if span and times is not None:
            usable = usable & _within(span, times)
        usable = faces.of(usable, self.face)
        start = (span or WHOLE).start
        return Features(values[usable], names, None if times is None else times[usable] - start)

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
    """Mark the times in a span. It may end after the table, as a tracker can lose the face."""
    if len(times):
        Span(span.start).expect_within(times.max() + 10.0**-DECIMALS)
    return (times >= span.start) & (times < span.end)


class ClipTable(ClipExtractor):
    """Read a clip's feature vector from a table with one row, such as openSMILE's functionals."""

    def __init__(self, columns: list[str] | None = None, exclude: Collection[str] = ()) -> None:
        self.columns = FeatureColumns(columns, exclude)

    def inspect(self, file: IO[bytes]) -> None:
        self.extract(file)

    def extract(self, file: IO[bytes]) -> Features | None:
        rows = read_rows(_named_header(table_bytes(file)), as_text=())
        if len(rows) > 1:
            raise ContentError(
                f"it has {len(rows)} rows, and clip-table takes one. Use clip-sequence for a row "
                "a frame, or table for a row a clip."
            )
        if rows.empty:
            return None
        values, names = self.columns.read(rows, NEVER_FEATURES)
        return None if np.isnan(values).all() else Features(values[0], names)


class ClipSequence(StepTable):
    """Read a clip's sequence from a table with a row a step, such as OpenFace's output."""

    def __init__(
        self, columns: list[str] | None = None, exclude: Collection[str] = (), **reading: Any
    ) -> None:
        super().__init__(**reading)
        self.columns = FeatureColumns(columns, exclude)

    def header(self, data: bytes) -> Header:
        return _named_header(data)

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        return self.columns.read(rows, NEVER_FEATURES)

    def extract(self, file: IO[bytes]) -> Features | None:
        values, names, times = self.steps(file, timed=True)
        assert times is not None
        order = np.argsort(times)
        for time in times[order][1:][np.diff(times[order]) == 0][:1]:
            raise ContentError(
                f"two rows have the time {time:g} s. Keep one clip a file, or set `frame_rate`."
            )
        return Features(values[order], names, times[order]) if len(times) else None


class ActionUnits(StepTable):
    """Extract the mean and deviation of each action unit's intensity (_r) and presence (_c)."""

    def header(self, data: bytes) -> Header:
        header = find_header(data, lambda columns: bool(_units(columns)))
        if not _units(header.columns):
            raise ContentError("it has no column such as AU01_r. Run OpenFace with -aus.")
        return header

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        return numbers(rows[names := _units(list(rows))]), names

    def extract(self, file: IO[bytes]) -> Features | None:
        steps, units, _ = self.steps(file)
        if not len(steps):
            return None
        with warnings.catch_warnings(action="ignore"):  # a unit that is never given stays NaN
            values = [summary(steps.astype(float), axis=0) for summary in (np.nanmean, np.nanstd)]
        names = [f"{unit}_{what}" for what in ("mean", "std") for unit in units]
        return Features(np.concatenate(values, dtype=np.float32), names)


def _units(columns: list[str]) -> list[str]:
    return sorted(filter(_ACTION_UNIT.fullmatch, columns))


def _named_header(data: bytes) -> Header:
    header = find_header(data, lambda columns: not NEVER_FEATURES.isdisjoint(columns))
    if not any(name[:1].isalpha() for name in header.columns):
        raise ContentError("it has no header. Add a row that names each column.")
    return header


class Markers(StepTable):
    """Extract the mean and deviation of each marker's position over a clip.

    The table has a row a frame, with columns x_0, y_0, x_1 and so on, or numbers in a stated
    `layout`.
    """

    def __init__(
        self,
        origin: int | None,
        layout: str | None = None,
        dimensions: int | None = None,
        skip_columns: int = 0,
        **reading: Any,
    ) -> None:
        super().__init__(**reading)
        self.origin, self.layout = origin, layout
        self.dimensions, self.skip_columns = dimensions, skip_columns

    def extract(self, file: IO[bytes]) -> Features | None:
        values, columns, _ = self.steps(file)
        axes, points, _ = self._arrangement(columns)
        positions = values.astype(float).reshape(len(values), len(axes), len(points))
        return functionals(without_unseen_points(positions), axes, points, self.origin)

    def header(self, data: bytes) -> Header:
        header = find_header(data, _names_markers)
        if self.layout and not _names_markers(header.columns):
            header = positional_header(header.sheet)
            header = replace(header, columns=self._named_by_layout(header.columns))
        self._arrangement(header.columns)
        return header

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        *_, columns = self._arrangement(list(rows))
        first = rows.filter(["x_0", "y_0"])
        if self.layout and any(first[name].min() <= 1 for name in counter_columns(first)):
            raise ContentError(f"what should be its first point counts the rows. {SKIPPING}")
        return numbers(rows[columns]), columns

    def _named_by_layout(self, keys: list[str]) -> list[str]:
        axes, skipped = "xyz"[: self.dimensions], keys[: self.skip_columns]
        n_points, spare = divmod(len(keys) - len(skipped), len(axes))
        if spare or not n_points or {"frame", *TIME_COLUMNS} & {*keys[len(skipped) :]}:
            raise ContentError(
                f"its {len(keys) - len(skipped)} columns are not the {' and '.join(axes)} of some "
                f"points. Check `dimensions`. {SKIPPING}"
            )
        names = np.array([[f"{axis}_{point}" for point in range(n_points)] for axis in axes])
        return [*skipped, *(names if self.layout == "blocks" else names.T).ravel().tolist()]

    def _arrangement(self, columns: list[str]) -> tuple[list[str], list[int], list[str]]:
        """The axes, the point numbers, and their columns, axis by axis."""
        in_space = [name for name in columns if name.endswith("_mm")]
        flat = [name for name in columns if not name.endswith("_mm")]
        preferred = (in_space, flat) if self.dimensions == 3 else (flat, in_space)
        by_point = coordinates(preferred[0]) or coordinates(preferred[1])
        if not by_point:
            raise ContentError(
                "it has no marker columns. Name them x_0, y_0, x_1, y_1 and so on, or state their "
                'order: set `layout` to "interleaved" or "blocks", and `dimensions` to 2 or 3.'
            )
        axes = list("xyz"[: self.dimensions or 2 + any(axis == "z" for axis, _ in by_point)])
        points = sorted({point for _, point in by_point})
        if absent := [f"{a}_{p}" for a in axes for p in points if (a, p) not in by_point]:
            raise ContentError(
                f"it lacks the columns {format_list(absent)}. Add them, empty if unknown."
            )
        if self.origin is not None and self.origin not in points:
            raise ContentError(
                f"it has no point {self.origin} to centre on. "
                f"Set origin to one from {points[0]} to {points[-1]}."
            )
        return axes, points, [by_point[axis, point] for axis in axes for point in points]


def functionals(
    positions: Floats, axes: Sequence[str], points: Sequence[int], origin: int | None
) -> Features | None:
    """Return the mean and deviation over time of (frames, axes, points) positions.

    Each frame is first centred on the point `origin`, or on its mean point.
    """
    with warnings.catch_warnings(action="ignore"):  # a marker that is never seen stays NaN
        if origin is None:
            centred = positions - _centres(positions)
        else:
            centred = positions - positions[:, :, [points.index(origin)]]
        values = np.array([np.nanmean(centred, axis=0), np.nanstd(centred, axis=0)])
    if np.isnan(values).all():
        return None
    names = [f"{axis}_{p}_{what}" for what in ("mean", "std") for axis in axes for p in points]
    return Features(values.ravel().astype(np.float32), names)


def _centres(positions: Floats) -> Floats:
    """Each frame's mean point, as it would be if none of the clip's points were hidden in it."""
    centres = np.nanmean(positions, axis=2, keepdims=True)
    seen = ~np.isnan(positions)
    if (seen.any(axis=0) & seen.any(axis=2, keepdims=True) & ~seen).any():
        for _ in range(20):  # the face's shape and its centres are fitted in turn
            shape = np.nanmean(positions - centres, axis=0)
            shape -= np.nanmean(shape, axis=1, keepdims=True)
            centres = np.nanmean(positions - shape, axis=2, keepdims=True)
    return np.asarray(centres)


def _names_markers(columns: list[str]) -> bool:
    return len(coordinates(columns)) > 1
