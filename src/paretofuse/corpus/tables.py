"""The one reader of users' tables: manifests, features, markers, signals and annotations."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.formats import Sheet, read_sheets
from paretofuse.corpus.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_ROWS, Limit
from paretofuse.errors import ContentError, some

SEPARATORS = ",;\t|"
LINES_SEARCHED_FOR_HEADER = 30
_GUARD = r"^'([=@+-])"  # the apostrophe that keeps a spreadsheet from seeing a formula

Test = Callable[[list[str]], bool]  # of a row's column keys


def column_key(name: str) -> str:
    """Column names match whatever their case, padding and word separators."""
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
    """Each of the lines among which a header is sought, as if it were the header."""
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
        keys = dialects.plain_keys([*map(column_key, cells)], cells)
        yield Header(sheet, separator, number, offset, keys)


def find_header(
    data: bytes, recognises: Test, fits: Test | None = None, row_limit: Limit = TABLE_ROWS
) -> Header:
    """The first row whose column keys the caller recognises, or else the likeliest one.

    Of a workbook's sheets it takes the only one whose header `fits`, or is recognised.
    """
    found = (_header_of(sheet, recognises) for sheet in read_sheets(data, row_limit))
    headers = [header for header in found if header]
    if not headers:
        raise ContentError("it holds no table. Save it as CSV with a header row.")
    for test in filter(None, [fits, recognises]):
        headers = [header for header in headers if test(header.columns)] or headers
    if len(headers) > 1:
        raise ContentError(
            f"any of its sheets {some([repr(header.sheet.name) for header in headers])} could be "
            "meant. Hide the others, or save that one as a file of its own."
        )
    return headers[0]


def _header_of(sheet: Sheet, recognises: Test) -> Header | None:
    candidates = []
    for header in first_rows(sheet):
        if recognises(header.columns) and sum(map(bool, header.columns)) > 1:
            return header
        candidates.append(header)  # a lone known word may be a title
    if not any(any(header.columns) for header in candidates):
        return None
    return max(candidates, key=lambda each: (recognises(each.columns), _n_words(each.columns)))


def _n_words(cells: list[str]) -> tuple[int, int]:
    return sum(cell[:1].isalpha() for cell in cells), sum(map(bool, cells))


def read_rows(header: Header, as_text: Collection[str]) -> pd.DataFrame:
    """The non-empty rows, indexed by line. Columns `as_text` stay as typed."""
    named = {place: name for place, name in enumerate(header.columns) if name}
    if repeated := [name for name, n in Counter(named.values()).items() if n > 1]:
        raise ContentError(f"more than one column is called {some(repeated)}. Rename them.")
    texts = [place for place, name in named.items() if name in as_text]
    spare = max(named) + 1  # one column past the header, for rows that end in a separator
    width = max(spare + 1, len(header.columns))
    # A first row of our own fixes the width: pandas would take surplus cells for an index.
    body = header.separator.join(['""'] * width) + "\n" + header.sheet.text[header.offset :]
    TABLE_CELLS.check(body.count("\n") * len(header.columns))
    try:
        table = pd.read_csv(
            io.BytesIO(body.encode()),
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
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(header, int(line[1]) + header.line - 1) from None
        raise ContentError('a quote (") is never closed. Close it or remove it.') from None
    table.index += header.line
    surplus = table.iloc[:, spare:].notna().any(axis=1)
    if surplus.any():
        raise _too_many_cells(header, surplus.idxmax())
    table = table[list(named)]
    table = table[table.notna().any(axis=1)]
    for place in texts:
        table[place] = table[place].fillna("").str.strip().str.replace(_GUARD, r"\1", regex=True)
    table = table.rename(columns=named)
    if "id" in as_text and "id" in table and dialects.is_opensmile(header.columns):
        table["id"] = table["id"].str.strip("'")
    return table


def _too_many_cells(header: Header, line: int) -> ContentError:
    return ContentError(
        f"line {line} has more cells than the header. "
        f"Name every column, and quote values that hold {header.separator!r}."
    )
