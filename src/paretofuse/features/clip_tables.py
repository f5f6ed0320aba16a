"""Features that another program wrote, in a table for each clip."""

import re
import warnings
from collections.abc import Collection
from typing import IO, Any

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import numbers
from paretofuse.corpus.formats import content
from paretofuse.corpus.tables import Header, find_header, read_rows
from paretofuse.errors import ContentError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.columns import FeatureColumns
from paretofuse.features.step_tables import TIME_COLUMNS, StepTable
from paretofuse.values import Floats

NEVER_FEATURES = {"id", "file", "frame", "class", "label", *TIME_COLUMNS}
_ACTION_UNIT = re.compile(r"au_?\d+(?:_[rc])?")


class ClipTable(ClipExtractor):
    """One row, such as openSMILE's functionals."""

    def __init__(self, columns: list[str] | None = None, exclude: Collection[str] = ()) -> None:
        self.columns = FeatureColumns(columns, exclude)

    def inspect(self, file: IO[bytes]) -> None:
        self.extract(file)

    def extract(self, file: IO[bytes]) -> Features | None:
        rows = read_rows(_named_header(content(file)), as_text=())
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
    """A row a step, such as openSMILE's descriptors or OpenFace's output."""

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
    """The mean and deviation of each action unit's intensity (_r) and presence (_c)."""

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
