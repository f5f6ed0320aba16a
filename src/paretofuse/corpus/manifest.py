"""The manifest: a row a sample, with its id, its files and what is known about it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.errors import ContentError, InputError, some, suggest
from paretofuse.store import files


@dataclass(frozen=True)
class Manifest:
    url: str
    ids: list[str]
    rows: pd.DataFrame  # indexed by line; the columns that were asked for hold text

    def has(self, column: str) -> bool:
        return column_key(column) in self.rows

    def column(self, name: str) -> list[str]:
        return self.rows[column_key(name)].tolist()

    def urls(self, column: str) -> list[str | None]:
        """Each sample's file, or None where the cell is empty."""
        return [files.locate(cell, self.url) if cell else None for cell in self.column(column)]

    def take(self, rows: Sequence[int]) -> "Manifest":
        return Manifest(self.url, [self.ids[row] for row in rows], self.rows.iloc[list(rows)])

    def absent_columns(self, wanted: dict[str, str]) -> list[str]:
        """A problem for each setting, of those given, that names a column which is not there."""
        return [
            f"{self.url} has no column {name!r} (for {setting}). {suggest(name, self.rows.columns)}"
            for setting, name in wanted.items()
            if not self.has(name)
        ]

    def empty_cells(self, column: str) -> list[str]:
        lines = self.rows.index[self.rows[column_key(column)] == ""]
        if lines.empty:
            return []
        where = some(sorted(lines), most=20)
        return [f"{self.url}: {column} is empty on line {where}. Fill it in, or remove the row."]

    def id_problems(self) -> list[str]:
        ids = pd.Series(self.ids, index=self.rows.index)
        repeated = ids[ids.duplicated(keep=False) & (ids != "")]
        return (self.empty_cells("id") if self.has("id") else []) + [
            f"{self.url}: duplicate id {name!r} on lines {some(sorted(lines.index))}. "
            "Give each sample its own id."
            for name, lines in repeated.groupby(repeated)
        ]


def read_manifest(
    url: str, columns: Sequence[str], file_columns: Sequence[str], features: Collection[str] = ()
) -> Manifest:
    """Read a manifest whose header has any of these columns. `features` are not read as text.

    Without an `id` column a sample is named by its first file, or else by its row number.
    """
    text = {"id", *map(column_key, [*columns, *file_columns])}
    wanted = text.union(features)

    def is_header(columns: list[str]) -> bool:
        return bool(wanted.intersection(columns))

    try:
        rows = read_rows(find_header(files.read_input(url, "manifest"), is_header), text)
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None
    if rows.empty:
        raise InputError(f"{url} lists no samples. Add a row for each.")
    naming = (
        ["id"] if "id" in rows else [key for key in map(column_key, file_columns) if key in rows]
    )
    ids = [
        next(filter(None, cells), "" if naming == ["id"] else number)
        for number, cells in zip(row_numbers(len(rows)), rows[naming].to_numpy(), strict=True)
    ]
    return Manifest(url, ids, rows)


def row_numbers(n_rows: int) -> list[str]:
    """Ids for rows that have no other name, padded so that they sort in order."""
    return [str(number).zfill(len(str(n_rows))) for number in range(1, n_rows + 1)]
