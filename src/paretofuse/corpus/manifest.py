"""The manifest: a row a sample, with its id, its files and what is known about it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import pandas as pd

from paretofuse.corpus import paths
from paretofuse.corpus.clip_times import are_cut_already, rates_of
from paretofuse.corpus.folders import locate_all
from paretofuse.corpus.formats import content_at
from paretofuse.corpus.limits import MANIFEST_ROWS
from paretofuse.corpus.segments import WHOLE, Segment, Span, named, read_spans
from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.corpus.times import time_columns
from paretofuse.errors import ContentError, InputError, refuse_credentials, some, suggest


@dataclass(frozen=True)
class Manifest:
    url: str
    ids: list[str]
    rows: pd.DataFrame  # indexed by line; the columns that were asked for hold text
    spans: list[Span]  # the part of its files that each sample is
    folder: str | None = None  # in which its paths start, if that is not its own
    whole: "Manifest | None" = None  # the one that these rows were taken from, if they were

    def has(self, column: str) -> bool:
        return column_key(column) in self.rows

    def column(self, name: str) -> list[str]:
        return self.rows[column_key(name)].tolist()

    def urls(self, column: str) -> list[str | None]:
        """Each sample's file, or None where the cell is empty."""
        cells = self.column(column)
        if self.folder:
            found = locate_all(set(cells) - {""}, self.folder)
        else:
            found = {cell: paths.find(cell, self.url) for cell in set(cells) if cell}
        return list(map(found.get, cells))

    def clips(self, column: str) -> list[str | None]:
        """The same, with a Segment where the sample is only part of its file."""
        pairs = zip(self.urls(column), self.spans, strict=True)
        return [Segment.of(url, span) if url and span != WHOLE else url for url, span in pairs]

    def take(self, rows: Sequence[int]) -> "Manifest":
        ids, spans = [self.ids[row] for row in rows], [self.spans[row] for row in rows]
        return replace(
            self, ids=ids, rows=self.rows.iloc[list(rows)], spans=spans, whole=self.whole or self
        )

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

    def repeated_files(self, columns: Sequence[str]) -> list[str]:
        """A problem for each set of rows that name the same whole files in these columns."""
        lines = defaultdict(list)
        urls = [self.urls(column) for column in columns if self.has(column)]
        for line, span, *own in zip(self.rows.index, self.spans, *urls, strict=True):
            if span == WHOLE and any(own):
                lines[tuple(filter(None, own))].append(line)
        return [
            f"{self.url}: lines {some(sorted(each))} all name the whole of {own[0]}. If they are "
            "segments of it, give their times in seconds in the columns `start` and `end`. "
            "Otherwise keep one row, or set corpus.allow_duplicates = true."
            for own, each in lines.items()
            if len(each) > 1
        ]

    def id_problems(self) -> list[str]:
        ids = pd.Series(self.ids, index=self.rows.index)
        repeated = ids[ids.duplicated(keep=False) & (ids != "")]
        return (self.empty_cells("id") if self.has("id") else []) + [
            f"{self.url}: duplicate id {name!r} on lines {some(sorted(lines.index))}. "
            "Give each sample its own id."
            for name, lines in repeated.groupby(repeated)
        ]


def read_manifest(
    url: str,
    columns: Sequence[str],
    file_columns: Sequence[str],
    features: Collection[str] = (),
    folder: str | None = None,
) -> Manifest:
    """Read a manifest whose header has any of these columns. `features` are not read as text.

    Its paths start at `folder`, or else at its own. Without an `id` column a sample is named by
    its first file and span, or by its row number.
    """
    needed, listing = {*map(column_key, columns)}, {*map(column_key, file_columns)}
    naming = ["file", *sorted(listing - {"file"})]  # in one order for training and prediction
    text = {"id", *needed, *naming}
    wanted = text.union(features)

    def fits(found: list[str]) -> bool:
        return needed <= set(found) and not (listing and listing.isdisjoint(found))

    try:
        data = content_at(url, "manifest")
        header = find_header(data, lambda found: not wanted.isdisjoint(found), fits, MANIFEST_ROWS)
        rows = read_rows(header, text)
        naming = [key for key in naming if key in rows]
        manifest = Manifest(url, [], rows, [WHOLE] * len(rows), folder)
        spans = _spans(manifest, naming) if naming and time_columns(rows) else manifest.spans
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None
    if rows.empty:
        raise InputError(f"{url} lists no samples. Add a row for each.")
    ids = rows["id"].tolist() if "id" in rows else ids_by_file(rows[naming], spans)
    refuse_credentials(ids, f"A URL in {url}")
    return replace(manifest, ids=ids, spans=spans)


def _spans(manifest: Manifest, file_columns: list[str]) -> list[Span]:
    """The times give segments, unless each file is listed once and was cut at them already."""
    urls = [manifest.urls(column) for column in file_columns]
    firsts = [next(filter(None, own), None) for own in zip(*urls, strict=True)]
    spans = read_spans(manifest.rows, cache(partial(rates_of, firsts)))
    listed_once = not any(pd.Series(own).dropna().duplicated().any() for own in urls)
    return [WHOLE] * len(spans) if listed_once and are_cut_already(firsts, spans) else spans


def ids_by_file(cells: pd.DataFrame, spans: list[Span]) -> list[str]:
    firsts = (next(filter(None, row), "") for row in cells.to_numpy())
    return [
        named(paths.as_id(path), span) if path else number
        for path, span, number in zip(firsts, spans, row_numbers(len(cells)), strict=True)
    ]


def row_numbers(n_rows: int) -> list[str]:
    """Ids for rows that have no other name, padded so that they sort in order."""
    return [str(number).zfill(len(str(n_rows))) for number in range(1, n_rows + 1)]
