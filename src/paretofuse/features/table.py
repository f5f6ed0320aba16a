"""Features that the user already has: one table, joined to the samples by id."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from paretofuse.corpus.manifest import ids_by_file, row_numbers
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.segments import WHOLE, read_spans
from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.corpus.times import time_columns
from paretofuse.errors import ContentError, some
from paretofuse.features.columns import FeatureColumns
from paretofuse.values import Dataset, Ints

ID_COLUMNS = ("id", "file")
NO_IDS = "it has no id column to match its rows by. Name the column of ids `id`."


class Table:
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
        """A row for each id. `reserved` columns, the label above all, never become features."""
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
            return can_join(columns) and not {"", *barred, *time_columns(columns)}.issuperset(
                columns
            )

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
    """openSMILE's Python package gives a start and an end even where it took the whole file."""
    wholes = ids_by_file(rows[["file"]], [WHOLE] * len(rows))
    segments, known = ids_by_file(rows[["file"]], read_spans(rows)), set(wanted)
    counts = Counter(wholes)
    pairs = zip(wholes, segments, strict=True)
    return [whole if whole in known and counts[whole] == 1 else own for whole, own in pairs]


def join(row_ids: list[str], ids: list[str], allow_strays: bool) -> Ints:
    """Each id's row in the table, or -1."""
    index, ids = pd.Index([*map(as_id, row_ids)]), [*map(as_id, ids)]
    if index.has_duplicates:
        repeated = [repr(name) for name in index[index.duplicated()].unique()]
        advice = (
            "Run SMILExtract with -instname." if "unknown" in index else "Keep one row for each."
        )
        raise ContentError(f"duplicate id {some(repeated)}. {advice}")
    places = index.get_indexer(ids)
    absent = [name for name, place in zip(ids, places, strict=True) if place < 0]
    unused = index.difference(ids).tolist()
    # Strays on both sides suggest ids spelled in two ways, such as 007 and 7.
    if absent and ((unused and not allow_strays) or index.empty):
        raise ContentError(
            f"it has no row for {some(absent)}, while its own ids include {some(unused) or 'none'}."
            " Spell ids as the manifest does; give a sample with no features an empty row."
        )
    return places
