"""Choosing which of a table's columns are features."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import number_columns, numbers
from paretofuse.corpus.spelling import fits_pattern
from paretofuse.corpus.tables import column_key
from paretofuse.errors import ContentError, format_list
from paretofuse.values import Floats

MIN_ROWS_FOR_A_COUNTER = 10
MIN_CONSECUTIVE = 0.8  # of a counter's sorted values; a measurement seldom has over 0.4


class FeatureColumns:
    """The choice of feature columns that the settings `columns` and `exclude` make."""

    def __init__(self, columns: Collection[str] | None, exclude: Collection[str]) -> None:
        self.wanted = [column_key(name) for name in columns or ()]
        self.unwanted = [column_key(name) for name in exclude]

    def read(self, rows: pd.DataFrame, barred: Collection[str]) -> tuple[Floats, list[str]]:
        """Return the values and names of the chosen columns. `barred` ones are never chosen."""
        names = self._names(rows, barred)
        try:
            return numbers(rows[names]), names
        except ContentError as error:
            raise ContentError(f"{error} To leave a column out, list it in `exclude`.") from None

    def _names(self, rows: pd.DataFrame, barred: Collection[str]) -> list[str]:
        wanted, unwanted = _matching(rows, self.wanted), _matching(rows, self.unwanted)
        if leaks := [name for name in self.wanted if name in barred]:
            raise ContentError(
                f"{format_list(leaks)} cannot be a feature. Take it out of `columns`."
            )
        offered = wanted or {*number_columns(rows)} - {
            *counter_columns(rows),
            *dialects.metadata_columns(rows),
        }
        # Sorted, so that the order of a table's columns changes nothing.
        names = sorted(offered.difference(barred, unwanted))
        if not names:
            raise ContentError("it has no feature columns. Check its header and its separator.")
        return names


def _matching(rows: pd.DataFrame, patterns: list[str]) -> set[str]:
    columns = set(rows)

    def matches(pattern: str) -> set[str]:
        if "*" not in pattern or pattern in columns:
            return columns & {pattern}
        return {name for name in columns if fits_pattern(name, pattern)}

    found = {pattern: matches(pattern) for pattern in patterns}
    if absent := sorted(pattern for pattern, names in found.items() if not names):
        raise ContentError(f"it has no column {format_list(absent)}. Check its header.")
    return set().union(*found.values())


def counter_columns(rows: pd.DataFrame) -> list[str]:
    """Find the columns that number the rows, in any order and perhaps with gaps.

    In a corpus that is sorted by class, such a column gives the label away.
    """
    if len(rows) < MIN_ROWS_FOR_A_COUNTER:
        return []
    numeric = rows.select_dtypes("number")
    suspects = numeric.loc[:, numeric.max() - numeric.min() >= len(rows) / 2]
    steps = np.diff(np.sort(suspects.to_numpy(float), axis=0), axis=0)
    return suspects.columns[(steps == 1).mean(axis=0) >= MIN_CONSECUTIVE].tolist()
