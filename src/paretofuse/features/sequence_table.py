"""Sequences that the user already has: one table with a row a step, joined to the samples by id."""

from collections.abc import Collection
from unicodedata import normalize

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import seconds
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.tables import column_key
from paretofuse.errors import ContentError, suggest
from paretofuse.features.base import Features
from paretofuse.features.datasets import stack
from paretofuse.features.face_rows import is_of_faces, read_faces
from paretofuse.features.table import Table, join
from paretofuse.values import Bools, Dataset, Floats


class SequenceTable(Table):
    def __init__(
        self,
        columns: list[str] | None = None,
        exclude: Collection[str] = (),
        time: str | None = None,
        id_column: str = "id",
    ) -> None:
        super().__init__(columns, exclude)
        self.time = time and column_key(time)
        self.id_column = column_key(id_column)
        self.id_columns = [self.id_column]

    def read(
        self,
        data: bytes,
        ids: list[str],
        reserved: Collection[str],
        is_manifest: bool,
        allow_strays: bool = False,
    ) -> Dataset:
        """A sequence for each id. A row with no values is no step."""
        keys = {"id_column": self.id_column, "time": self.time}
        rows, barred = self._rows(data, [*reserved, *filter(None, keys.values())])
        for setting, column in keys.items():
            if column and column not in rows:
                advice = suggest(column, rows.columns)
                raise ContentError(f"it has no column {column!r} (for `{setting}`). {advice}")
        owners = rows[self.id_column] = rows[self.id_column].map(as_id)
        ids = [*map(as_id, ids)]
        if (owners == "").any():
            raise ContentError(f"line {(owners == '').idxmax()} has no id. Give every row one.")
        listed = owners.unique().tolist()
        join(listed, ids, allow_strays)  # refuses a table that spells its ids otherwise
        _refuse_near_misses(listed, ids)

        values, names = self.columns.read(rows, barred)
        filled = ~np.isnan(values).all(axis=1)
        if self.time == dialects.OPENSMILE_TIME:
            filled &= ~dialects.is_padding(seconds(rows[[self.time]])[:, 0], owners)
        if is_of_faces(rows):
            filled = self._with_one_face(rows, np.asarray(filled))
        rows, values = rows[filled], values[filled]
        times = self._times(rows) if self.time else None
        sequences = {}
        for owner, steps in rows.groupby(self.id_column).indices.items():
            if times is not None:
                steps = steps[np.argsort(times[steps])]
            sequences[owner] = Features(
                values[steps], names, times if times is None else times[steps]
            )
        return stack([sequences.get(sample) for sample in ids], ids)

    def _with_one_face(self, rows: pd.DataFrame, filled: Bools) -> Bools:
        """The rows in which a tracker found a face. Each sample must show one person."""
        found = filled.copy()
        for owner, own in rows.groupby(self.id_column).indices.items():
            faces = read_faces(rows.iloc[own], filled[own], least_confidence=0)
            if faces.frame is not None or len(np.unique(faces.person[faces.found])) > 1:
                raise ContentError(
                    f"the rows of {owner!r} follow several faces, or repeat a frame. Keep one "
                    "person's rows, or use clip-sequence and choose one with `face`."
                )
            found[own] = faces.found
        return found

    def _times(self, rows: pd.DataFrame) -> Floats:
        times = seconds(rows[[self.time]])[:, 0]
        steps = pd.DataFrame({"id": rows[self.id_column], "time": times})
        if (unknown := steps["time"].isna()).any():
            raise ContentError(f"line {unknown.idxmax()} has no {self.time}. Fill it in.")
        if (repeated := steps.duplicated()).any():
            owner, time = steps.loc[repeated.idxmax()]
            raise ContentError(
                f"line {repeated.idxmax()}: {owner!r} has {self.time} {time:g} twice. "
                "Keep one row for each step."
            )
        return times


def _refuse_near_misses(listed: list[str], ids: list[str]) -> None:
    """Rows of other samples are ignored, so a mistyped id would lose a step without a word."""

    def bare(name: str) -> str:
        return normalize("NFKC", name).casefold().rstrip(".").lstrip("0")

    wanted = {bare(name): name for name in ids}
    for stray in sorted(set(listed).difference(ids)):
        if like := wanted.get(bare(stray)):
            raise ContentError(f"it has the id {stray!r} beside {like!r}. Spell them alike.")
