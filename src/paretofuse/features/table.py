"""Features that the user already has: one table, joined to the samples by id."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from paretofuse.corpus.manifest import row_numbers
from paretofuse.corpus.tables import column_key, find_header, number_columns, numbers, read_rows
from paretofuse.errors import ContentError, some
from paretofuse.values import Dataset, Floats, Ints

ID_COLUMNS = ("id", "file")
FEWEST_ROWS_FOR_A_COUNTER = 10


class Table:
    def __init__(self, columns: list[str] | None = None, exclude: Collection[str] = ()) -> None:
        self.columns = columns and [column_key(name) for name in columns]
        self.exclude = [column_key(name) for name in exclude]

    def read(
        self,
        data: bytes,
        ids: list[str],
        reserved: Collection[str],
        is_manifest: bool,
        allow_strays: bool = False,
    ) -> Dataset:
        """A row for each id. `reserved` columns, the label above all, never become features."""
        rows, barred = self._rows(data, reserved)
        places = join(_row_ids(rows, is_manifest), ids, allow_strays)
        values, names = self._features(rows, barred)
        joined = np.where(places[:, None] >= 0, values[places], np.nan)
        return Dataset(joined, (~np.isnan(joined)).sum(axis=1) > 0, names)

    def _rows(self, data: bytes, reserved: Collection[str]) -> tuple[pd.DataFrame, set[str]]:
        """The table, and its columns that cannot be features."""
        barred = {*ID_COLUMNS, *map(column_key, reserved)}
        known = barred.union(self.columns or ())
        header = find_header(data, lambda columns: bool(known.intersection(columns)))
        return read_rows(header, as_text=barred), barred

    def _features(self, rows: pd.DataFrame, barred: set[str]) -> tuple[Floats, list[str]]:
        names = self._feature_names(rows, barred)
        try:
            return numbers(rows[names]), names
        except ContentError as error:
            raise ContentError(f"{error} To leave a column out, list it in `exclude`.") from None

    def _feature_names(self, rows: pd.DataFrame, barred: set[str]) -> list[str]:
        if absent := sorted({*(self.columns or ()), *self.exclude}.difference(rows.columns)):
            raise ContentError(f"it has no column {some(absent)}. Check its header.")
        if leaks := [name for name in self.columns or () if name in barred]:
            raise ContentError(f"{some(leaks)} cannot be a feature. Take it out of `columns`.")
        offered = self.columns or {*number_columns(rows)}.difference(_row_counters(rows))
        # Sorted, so that the order of a table's columns changes nothing.
        names = sorted(set(offered) - barred - set(self.exclude))
        if not names:
            raise ContentError("it has no feature columns. Check its header and its separator.")
        return names


def _row_counters(rows: pd.DataFrame) -> list[str]:
    """Columns that count the rows. In a table sorted by class they would give the label away."""
    if len(rows) < FEWEST_ROWS_FOR_A_COUNTER:
        return []
    numeric = rows.select_dtypes("number")
    suspects = numeric.loc[:, numeric.iloc[-1] - numeric.iloc[0] == len(rows) - 1]
    return [name for name, column in suspects.items() if (np.diff(column) == 1).all()]


def _row_ids(rows: pd.DataFrame, is_manifest: bool) -> list[str]:
    for column in ID_COLUMNS:
        if column in rows:
            return rows[column].tolist()
    if is_manifest:
        return row_numbers(len(rows))
    raise ContentError("it has no id column to match its rows by. Name the column of ids `id`.")


def join(row_ids: list[str], ids: list[str], allow_strays: bool) -> Ints:
    """Each id's row in the table, or -1."""
    index = pd.Index(row_ids)
    if index.has_duplicates:
        repeated = [repr(name) for name in index[index.duplicated()].unique()]
        raise ContentError(f"duplicate id {some(repeated)}. Keep one row for each.")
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
