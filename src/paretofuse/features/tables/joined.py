"""Features that the user already has in one table, whose rows are joined to the samples by id."""

from collections import Counter
from collections.abc import Collection
from unicodedata import normalize

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import seconds
from paretofuse.corpus.manifest import ids_by_file, row_numbers
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.segments import WHOLE, read_spans, time_columns
from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.errors import ContentError, format_list, suggest
from paretofuse.features.base import Features
from paretofuse.features.datasets import stack
from paretofuse.features.tables.columns import FeatureColumns
from paretofuse.features.tables.face_rows import is_face_table, read_faces
from paretofuse.values import Bools, Dataset, Floats, Ints

ID_COLUMNS = ("id", "file")
NO_IDS = "it has no id column to match its rows by. Name the column of ids `id`."


class Table:
    """Read one feature vector for each sample from a table that covers the whole corpus."""

    id_columns: Collection[str] = ID_COLUMNS

    def __init__(self, columns: list[str] | None = None, exclude: Collection[str] = ()) -> None:
        self.columns = FeatureColumns(columns, exclude)

    def read(
        self,
        data: bytes,
        ids: list[str],
        reserved: Collection[str],
        is_manifest: bool,
        allow_strays: bool = False,
    ) -> Dataset:
        """Return a dataset with a row for each id. `reserved` columns never become features."""
        rows, barred = self._rows(data, reserved, is_manifest)
        places = join(_row_ids(rows, ids, is_manifest), ids, allow_strays)
        values, names = self.columns.read(rows, barred)
        joined = np.where(places[:, None] >= 0, values[places], np.nan)
        return Dataset(joined, (~np.isnan(joined)).sum(axis=1) > 0, names)

    def _rows(
        self, data: bytes, reserved: Collection[str], is_manifest: bool = False
    ) -> tuple[pd.DataFrame, set[str]]:
        """The table, and its columns that cannot be features."""
        barred = {*ID_COLUMNS, *map(column_key, reserved)}
        known = barred.union(self.columns.wanted)

        def can_join(columns: list[str]) -> bool:
            """By their place, rows are matched only on the very sheet that lists the samples."""
            has_ids = any(key in columns for key in self.id_columns)
            return has_ids or (is_manifest and barred <= {*columns, *ID_COLUMNS})

        def fits(columns: list[str]) -> bool:
            has_features = not {"", *barred, *time_columns(columns)}.issuperset(columns)
            return can_join(columns) and has_features

        header = find_header(data, lambda columns: not known.isdisjoint(columns), fits)
        if header.sheet.name and not can_join(header.columns):
            raise ContentError(NO_IDS)
        return read_rows(header, as_text=barred), barred


def _row_ids(rows: pd.DataFrame, wanted: list[str], is_manifest: bool) -> list[str]:
    if "id" in rows:
        return rows["id"].tolist()
    if "file" in rows:
        return _ids_of_files(rows, wanted)
    if is_manifest:
        return row_numbers(len(rows))
    raise ContentError(NO_IDS)


def _ids_of_files(rows: pd.DataFrame, wanted: list[str]) -> list[str]:
    """Name each row by its file, or by its segment unless the samples are whole files.

    openSMILE's Python package gives a start and an end even where it read the whole file.
    """
    wholes = ids_by_file(rows[["file"]], [WHOLE] * len(rows))
    segments, known = ids_by_file(rows[["file"]], read_spans(rows)), set(wanted)
    counts = Counter(wholes)
    pairs = zip(wholes, segments, strict=True)
    return [whole if whole in known and counts[whole] == 1 else part for whole, part in pairs]


def join(row_ids: list[str], ids: list[str], allow_strays: bool) -> Ints:
    """Return each id's row in the table, or -1 if it has none."""
    index, ids = pd.Index([*map(as_id, row_ids)]), [*map(as_id, ids)]
    if index.has_duplicates:
        repeated = [repr(name) for name in index[index.duplicated()].unique()]
        is_unnamed = "unknown" in index  # openSMILE's default id
        advice = "Run SMILExtract with -instname." if is_unnamed else "Keep one row for each."
        raise ContentError(f"duplicate id {format_list(repeated)}. {advice}")
    places = index.get_indexer(ids)
    absent = [name for name, place in zip(ids, places, strict=True) if place < 0]
    unused = index.difference(ids).tolist()
    # Strays on both sides suggest ids spelled in two ways, such as 007 and 7.
    if absent and ((unused and not allow_strays) or index.empty):
        raise ContentError(
            f"it has no row for {format_list(absent)}, while its own ids include "
            f"{format_list(unused) or 'none'}. Spell ids as the manifest does; give a sample with "
            "no features an empty row."
        )
    return places


class SequenceTable(Table):
    """Read one sequence for each sample from a table with a row for each step."""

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
        """Return a dataset with a sequence for each id. Rows with no values are skipped."""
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
        if is_face_table(rows):
            filled = self._single_face_rows(rows, np.asarray(filled))
        rows, values = rows[filled], values[filled]
        times = self._times(rows) if self.time else None
        sequences = {}
        for owner, steps in rows.groupby(self.id_column).indices.items():
            if times is not None:
                steps = steps[np.argsort(times[steps])]
            step_times = None if times is None else times[steps]
            sequences[owner] = Features(values[steps], names, step_times)
        return stack([sequences.get(sample) for sample in ids], ids)

    def _single_face_rows(self, rows: pd.DataFrame, filled: Bools) -> Bools:
        """The rows in which a tracker found a face. Each sample must show one person."""
        found = filled.copy()
        for owner, steps in rows.groupby(self.id_column).indices.items():
            faces = read_faces(rows.iloc[steps], filled[steps], least_confidence=0)
            if faces.frame is not None or len(np.unique(faces.person[faces.found])) > 1:
                raise ContentError(
                    f"the rows of {owner!r} follow several faces, or repeat a frame. Keep one "
                    "person's rows, or use clip-sequence and choose one with `face`."
                )
            found[steps] = faces.found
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
    """Refuse an id that nearly matches a sample's, since its rows would silently be ignored."""

    def bare(name: str) -> str:
        return normalize("NFKC", name).casefold().rstrip(".").lstrip("0")

    wanted = {bare(name): name for name in ids}
    for stray in sorted(set(listed).difference(ids)):
        if like := wanted.get(bare(stray)):
            raise ContentError(f"it has the id {stray!r} beside {like!r}. Spell them alike.")
