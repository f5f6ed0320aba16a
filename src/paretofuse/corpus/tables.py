"""The one reader of users' tables: manifests, features, markers, signals and annotations."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import NUMBER_LIKE, UNKNOWN_NUMBER
from paretofuse.corpus.formats import Sheet, read_sheets
from paretofuse.corpus.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_ROWS, Limit
from paretofuse.corpus.quotes import Quotes
from paretofuse.errors import ContentError, format_list
from paretofuse.values import Bools, Ints

SEPARATORS = ",;\t|"
LINES_SEARCHED_FOR_HEADER = 30
_GUARD = r"^'([=@+-])"  # the apostrophe that keeps a spreadsheet from seeing a formula

HeaderTest = Callable[[list[str]], bool]  # of a row's column keys


def column_key(name: str) -> str:
    """Normalise a column name, so that names match whatever their case and word separators."""
    key = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name.strip())).casefold()
    return "" if re.fullmatch(r"unnamed:_\d+(\.\d+)?", key) else key  # pandas' word for no name


@dataclass(frozen=True)
class Header:
    """Where a table starts, below any title, and how it is separated."""

    sheet: Sheet
    separator: str
    line: int  # counted from 1
    offset: int  # of the first data row in the sheet's text
    columns: list[str]  # as column keys; "" where a column has no name


def first_rows(sheet: Sheet) -> Iterator[Header]:
    """Yield each of a sheet's first lines, parsed as a candidate header."""
    offset = 0
    lines = islice(re.finditer(r".*\n?", sheet.text), LINES_SEARCHED_FOR_HEADER)
    for number, line in enumerate((match.group() for match in lines), start=sheet.first_line):
        offset += len(line)
        separator = sheet.separator or max(SEPARATORS, key=line.count)
        TABLE_COLUMNS.check(line.count(separator) + 1)
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            continue
        keys = dialects.normalise_keys([*map(column_key, cells)], cells)
        yield Header(sheet, separator, number, offset, keys)


def find_header(
    data: bytes,
    recognises: HeaderTest,
    fits: HeaderTest | None = None,
    row_limit: Limit = TABLE_ROWS,
) -> Header:
    """The first row whose column keys the caller recognises, or else the likeliest one.

    Of a workbook's sheets it takes the only one whose header `fits`, or is recognised.
    """
    per_sheet = (_header_of(sheet, recognises) for sheet in read_sheets(data, row_limit))
    headers = [header for header in per_sheet if header]
    if not headers:
        raise ContentError("it holds no table. Save it as CSV with a header row.")
    for test in filter(None, [fits, recognises]):
        headers = [header for header in headers if test(header.columns)] or headers
    if len(headers) > 1:
        raise ContentError(
            f"any of its sheets {format_list([repr(header.sheet.name) for header in headers])} "
            "could be meant. Hide the others, or save that one as a file of its own."
        )
    return headers[0]


def _header_of(sheet: Sheet, recognises: HeaderTest) -> Header | None:
    candidates = []
    for header in first_rows(sheet):
        if recognises(header.columns) and sum(map(bool, header.columns)) > 1:
            return header
        candidates.append(header)  # a lone known word may be a title
    if not any(any(header.columns) for header in candidates):
        return None
    return max(candidates, key=lambda row: (recognises(row.columns), _n_words(row.columns)))


def _n_words(cells: list[str]) -> tuple[int, int]:
    return sum(cell[:1].isalpha() for cell in cells), sum(map(bool, cells))


def read_rows(header: Header, as_text: Collection[str], lone_cells: bool = False) -> pd.DataFrame:
    """The non-empty rows, indexed by line. Columns `as_text` stay as typed.

    With `lone_cells` a row may hold its first cell alone, whatever the other rows hold.
    """
    named = {place: name for place, name in enumerate(header.columns) if name}
    if repeated := [name for name, n in Counter(named.values()).items() if n > 1]:
        raise ContentError(f"more than one column is called {format_list(repeated)}. Rename them.")
    texts = [place for place, name in named.items() if name in as_text]
    width, body = max(named) + 1, header.sheet.text[header.offset :]
    TABLE_CELLS.check((body.count("\n") + 1) * len(header.columns))
    quotes = Quotes(header.separator, width)
    body = quotes.escaped(body, header.line + 1, texts, typed=not header.sheet.separator)
    table = _parse(header, body, width, texts)
    filled = table.notna().to_numpy()
    if (surplus := filled[:, width:].any(axis=1)).any():
        raise _too_many_cells(header, table.index[surplus.argmax()])
    is_used = filled[:, list(named)].any(axis=1)
    suspects = is_used & (filled[:, 1:].any(axis=1) if lone_cells else True)
    if (suspects & ~filled[:, width - 1]).any():
        counts = np.array(quotes.cell_counts(body)[: len(table)])
        _check_cell_counts(table.index[suspects], counts[suspects], filled[suspects, :width])
    table = table.loc[is_used, list(named)]
    for place in texts:
        table[place] = table[place].fillna("").str.strip().str.replace(_GUARD, r"\1", regex=True)
    table = table.rename(columns=named)
    if "id" in as_text and "id" in table and dialects.is_opensmile(header.columns):
        table["id"] = table["id"].str.strip("'").str.strip()
    return table


def _parse(header: Header, body: str, width: int, texts: list[int]) -> pd.DataFrame:
    """Every row, indexed by line, with a spare column for rows that end in a separator."""
    if "\0" in body:  # pandas would drop the rest of the cell
        line = header.line + 1 + body.count("\n", 0, body.index("\0"))
        raise ContentError(f"line {line} holds a zero byte, so it is damaged. Copy the file again.")
    # A first row of our own fixes the width: pandas would take surplus cells for an index.
    first_row = header.separator.join(['""'] * max(width + 1, len(header.columns)))
    try:
        table = pd.read_csv(
            io.BytesIO(f"{first_row}\n{body}".encode()),
            sep=header.separator,
            header=None,
            dtype=dict.fromkeys(texts, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(header, int(match[1]) + header.line - 1) from None
        raise ContentError(f"it cannot be read as a table ({error}). Save it again.") from None
    table.index += header.line
    return table.iloc[1:]


def _check_cell_counts(lines: pd.Index, counts: Ints, filled: Bools) -> None:
    """Refuse a short row, since a cell missing from its middle would shift the other cells.

    A row may only leave off last columns that most rows leave empty, such as remarks.
    """
    needed = np.flatnonzero(filled.mean(axis=0) >= 0.5).max(initial=-1) + 1
    if (is_short := counts < needed).any():
        raise ContentError(
            f"line {lines[is_short.argmax()]} has {counts[is_short.argmax()]} of the header's "
            f"{filled.shape[1]} cells. Complete it, with a separator for each empty cell, or "
            "remove it."
        )


def _too_many_cells(header: Header, line: int) -> ContentError:
    return ContentError(
        f"line {line} has more cells than the header. "
        f"Name every column, and quote values that hold {header.separator!r}."
    )


def positional_header(sheet: Sheet) -> Header:
    """Return a header for a table of numbers, with names only if a row of words lies above."""
    separator = sheet.separator or _between_numbers(sheet.text)
    rows = list(first_rows(sheet._replace(separator=separator)))
    above = Header(sheet, separator, sheet.first_line - 1, 0, [])
    for row in rows:
        if filled := [cell for cell in row.columns if cell not in UNKNOWN_NUMBER]:
            if not _is_heading(filled):
                break
            above = row
    below = [row.columns for row in rows if row.line > above.line]
    width = max(map(len, below), default=0) or len(above.columns)
    if not any(any(cells[width - 1 :]) for cells in [above.columns, *below]):
        width -= _ends_in_separator(below, width)
    return replace(above, columns=[*above.columns, *[""] * width][:width])


def _ends_in_separator(rows: list[list[str]], width: int) -> bool:
    """Return whether the rows end in a spare separator rather than in an unseen marker.

    A marker leaves two or three cells empty, and a spare separator only one.
    """
    return width > 1 and any(any(cells[width - 2 :]) for cells in rows)


def _between_numbers(text: str) -> str:
    """Guess the separator from the last line. Commas are tried late, as they may be decimal."""
    line = text.rstrip("\n ").rpartition("\n")[2]
    return next((separator for separator in "\t;|," if separator in line), " ")


def _is_heading(cells: list[str]) -> bool:
    """Words, or the columns' numbers, which pandas writes for want of names."""
    counting = any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))
    n_numbers = sum(bool(re.fullmatch(NUMBER_LIKE, cell.replace("_", "-"))) for cell in cells)
    return counting or n_numbers < len(cells) / 2
