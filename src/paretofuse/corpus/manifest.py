"""The manifest: a row a sample, with its id, its files and what is known about it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus import paths, segments
from paretofuse.corpus.formats import FORMATS_OF_GUESSED_LENGTH, read_table_bytes, table_bytes
from paretofuse.corpus.limits import MANIFEST_ROWS
from paretofuse.corpus.segments import OVERHANG, WHOLE, Segment, Span, read_spans, time_columns
from paretofuse.corpus.tables import column_key, find_header, read_rows
from paretofuse.errors import ContentError, InputError, format_list, refuse_credentials, suggest
from paretofuse.store import files
from paretofuse.values import Floats

MAX_FILES_MEASURED = 10
MIN_MISFITS = 3  # one or two times that miss their files are more likely to be mistakes
SAME_LENGTH = 0.1  # seconds; lossy codecs pad a clip
LONGEST_PLAUSIBLE = 50  # seconds; a longer misfit may be in milliseconds or samples


@dataclass(frozen=True)
class Manifest:
    """A parsed manifest, with a row for each sample."""

    url: str
    ids: list[str]
    rows: pd.DataFrame  # indexed by line; the columns that were asked for hold text
    spans: list[Span]  # the part of its files that each sample is
    folder: str | None = None  # in which its paths start, if that is not its own
    whole: "Manifest | None" = None  # the one that these rows were taken from, if they were

    def has(self, column: str) -> bool:
        """Return whether there is a column of this name, whatever its case or spacing."""
        return column_key(column) in self.rows

    def column(self, name: str) -> list[str]:
        """Return the cells of a column."""
        return self.rows[column_key(name)].tolist()

    def urls(self, column: str) -> list[str | None]:
        """Return each sample's file in a column, or None where the cell is empty."""
        cells = self.column(column)
        if self.folder:
            located = paths.locate_all(set(cells) - {""}, self.folder)
        else:
            located = {cell: paths.find(cell, self.url) for cell in set(cells) if cell}
        return list(map(located.get, cells))

    def clips(self, column: str) -> list[str | None]:
        """Return what `urls` does, but with a Segment where a sample is only part of its file."""
        pairs = zip(self.urls(column), self.spans, strict=True)
        return [Segment.of(url, span) if url and span != WHOLE else url for url, span in pairs]

    def take(self, rows: Sequence[int]) -> "Manifest":
        """Return a manifest of only these rows."""
        ids, spans = [self.ids[row] for row in rows], [self.spans[row] for row in rows]
        table = self.rows.iloc[list(rows)]
        return replace(self, ids=ids, rows=table, spans=spans, whole=self.whole or self)

    def absent_columns(self, wanted: dict[str, str]) -> list[str]:
        """Return a message for each missing column, given the column that each setting names."""
        return [
            f"{self.url} has no column {name!r} (for {setting}). {suggest(name, self.rows.columns)}"
            for setting, name in wanted.items()
            if not self.has(name)
        ]

    def empty_cells(self, column: str) -> list[str]:
        """Return a message that lists the column's empty cells, if it has any."""
        lines = self.rows.index[self.rows[column_key(column)] == ""]
        if lines.empty:
            return []
        where = format_list(sorted(lines), most=20)
        return [f"{self.url}: {column} is empty on line {where}. Fill it in, or remove the row."]

    def repeated_files(self, columns: Sequence[str]) -> list[str]:
        """Return a message for each set of rows that name the same whole files in these columns."""
        lines = defaultdict(list)
        urls = [self.urls(column) for column in columns if self.has(column)]
        for line, span, *row_urls in zip(self.rows.index, self.spans, *urls, strict=True):
            if span == WHOLE and any(row_urls):
                lines[tuple(filter(None, row_urls))].append(line)
        return [
            f"{self.url}: lines {format_list(sorted(rows))} all name the whole of {same[0]}. If "
            "they are segments of it, give their times in seconds in the columns `start` and "
            "`end`. Otherwise keep one row, or set corpus.allow_duplicates = true."
            for same, rows in lines.items()
            if len(rows) > 1
        ]

    def id_problems(self) -> list[str]:
        """Return a message for empty ids, and for each id that is repeated."""
        ids = pd.Series(self.ids, index=self.rows.index)
        repeated = ids[ids.duplicated(keep=False) & (ids != "")]
        return (self.empty_cells("id") if self.has("id") else []) + [
            f"{self.url}: duplicate id {name!r} on lines {format_list(sorted(lines.index))}. "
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

    def fits(keys: list[str]) -> bool:
        return needed <= set(keys) and not (listing and listing.isdisjoint(keys))

    try:
        data = read_table_bytes(url, "manifest")
        header = find_header(data, lambda keys: not wanted.isdisjoint(keys), fits, MANIFEST_ROWS)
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
    """Return each row's segment, or whole files if those were already cut at the listed times."""
    urls = [manifest.urls(column) for column in file_columns]
    firsts = [next(filter(None, part), None) for part in zip(*urls, strict=True)]
    spans = read_spans(manifest.rows, cache(partial(rates_of, firsts)))
    listed_once = not any(pd.Series(part).dropna().duplicated().any() for part in urls)
    return [WHOLE] * len(spans) if listed_once and are_cut_already(firsts, spans) else spans


def ids_by_file(cells: pd.DataFrame, spans: list[Span]) -> list[str]:
    """Name each row by its first file and its span, or by its number if it has no file."""
    firsts = (next(filter(None, row), "") for row in cells.to_numpy())
    return [
        segments.segment_name(paths.as_id(path), span) if path else number
        for path, span, number in zip(firsts, spans, row_numbers(len(cells)), strict=True)
    ]


def row_numbers(n_rows: int) -> list[str]:
    """Return ids for rows that have no other name, padded so that they sort in order."""
    return [str(number).zfill(len(str(n_rows))) for number in range(1, n_rows + 1)]


class FileTiming(NamedTuple):
    """A file's length and rates. Each is None where the file does not state it."""

    seconds: float | None = None
    samples: float | None = None  # a second
    frames: float | None = None  # a second


def are_cut_already(urls: Sequence[str | None], spans: Sequence[Span]) -> bool:
    """Whether the times are places in source recordings, from which the files were cut.

    Each file must be listed once. A few are measured, and one that holds its segment settles it.
    """
    listed = sorted((u, span) for u, span in zip(urls, spans, strict=True) if u and span.start)
    n_misfits, is_proven = 0, False
    for url, (start, end) in listed[:: len(listed) // MAX_FILES_MEASURED + 1]:
        if not (timing := _timing(url)) or (length := timing.seconds) is None:
            continue
        is_outside = start >= length or length + OVERHANG < end < np.inf
        if any(abs((end - start) * unit - length) <= SAME_LENGTH for unit in (1, 1e-3)):
            is_proven |= is_outside
            n_misfits += end > length + SAME_LENGTH
        elif is_outside and end - start < LONGEST_PLAUSIBLE:
            n_misfits += 1
        else:
            return False
    return is_proven or n_misfits >= MIN_MISFITS


def rates_of(urls: Sequence[str | None], unit: str) -> Floats:
    """Return each file's rate, in "samples" or "frames" a second."""
    rates = {}
    for url in dict.fromkeys(urls):
        timing = _timing(url) if url else None
        # A missing file is reported later, together with all the others.
        rates[url] = getattr(timing, unit) if timing else 1
        if not rates[url]:
            raise ContentError(
                f"its times count {unit}, but {url} has no rate of {unit}. Give them in seconds."
            )
    return np.array([rates[url] for url in urls], float)


def _timing(url: str) -> FileTiming | None:
    """Measure a media or signal file. The result is None if there is no such file."""
    if not files.entry(url):
        return None
    with files.opened(url) as file:
        return _media_timing(file) or _signal_timing(file)


def _media_timing(file: IO[bytes]) -> FileTiming | None:
    import av  # slow to import, and few manifests need it

    options = {"protocol_whitelist": "none"}  # so that a playlist cannot open other addresses
    with suppress(av.FFmpegError, OSError), av.open(file, "r", container_options=options) as media:
        sound = [stream for stream in media.streams.audio if stream.codec_context]
        video = [stream for stream in media.streams.video if stream.codec_context]
        seconds = (media.duration or 0) / av.time_base
        if sound and media.format.name in FORMATS_OF_GUESSED_LENGTH:
            ticks = sum(packet.duration or 0 for packet in media.demux(sound[0]))
            seconds = float(ticks * (sound[0].time_base or 0))
        if sound or video:
            return FileTiming(
                seconds or None,
                sound[0].codec_context.sample_rate if sound else None,
                float(video[0].guessed_rate or 0) if video else None,
            )
    return None


def _signal_timing(file: IO[bytes]) -> FileTiming:
    from paretofuse.corpus.signals import read_channels  # slow to import

    with suppress(ContentError):
        for channel in read_channels(table_bytes(file), None).values():
            return FileTiming(channel.seconds, channel.rate, channel.rate)
    return FileTiming()
