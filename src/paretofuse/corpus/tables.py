"""The one reader of users' delimited text: manifests, features, signals and annotations."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from paretofuse.errors import ContentError, some
from paretofuse.values import Floats

SEPARATORS = ",;\t|"
LINES_SEARCHED_FOR_HEADER = 30
UNKNOWN_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?"]
_NUMBER_LIKE = r"(?i)\W*(?:\d[\d.,\s]*(?:e[-+]?\d+)?|true|false)\W*"
_COMMA_OR_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16. Older encodings cannot be told apart, and a guess would garble labels."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ContentError(
            f'line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def column_key(name: str) -> str:
    """Column names match whatever their case, padding and word separators."""
    key = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name.strip())).casefold()
    return "" if re.fullmatch(r"unnamed:_\d+(\.\d+)?", key) else key  # pandas' word for no name


@dataclass(frozen=True)
class Header:
    """Where a table starts, below any title, and how it is separated."""

    text: str
    separator: str
    line: int  # counted from 1
    offset: int  # of the first data row in the text
    columns: list[str]  # as column keys; "" where a column has no name


def first_rows(text: str) -> Iterator[Header]:
    """Each of the lines among which a header is sought, as if it were the header."""
    offset = 0
    lines = islice(re.finditer(r".*\n?", text), LINES_SEARCHED_FOR_HEADER)
    for number, line in enumerate((match.group() for match in lines), start=1):
        offset += len(line)
        separator = max(SEPARATORS, key=line.count)
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            continue
        yield Header(text, separator, number, offset, [column_key(cell) for cell in cells])


def find_header(data: bytes, recognises: Callable[[list[str]], bool]) -> Header:
    """The first row whose column keys the caller recognises, or else the likeliest one."""
    candidates = []
    for header in first_rows(decode(data)):
        if recognises(header.columns) and sum(map(bool, header.columns)) > 1:
            return header
        candidates.append(header)  # a lone known word may be a title
    if not any(any(header.columns) for header in candidates):
        raise ContentError("it holds no table. Save it as CSV with a header row.")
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
    body = header.separator * (width - 1) + "\n" + header.text[header.offset :]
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
        table[place] = table[place].fillna("").str.strip()
    return table.rename(columns=named)


def _too_many_cells(header: Header, line: int) -> ContentError:
    return ContentError(
        f"line {line} has more cells than the header. "
        f"Name every column, and quote values that hold {header.separator!r}."
    )


def number_columns(table: pd.DataFrame) -> list[str]:
    """All columns but those of words alone, such as remarks."""
    words = table.select_dtypes(exclude="number")
    numeric = {name: words[name].astype(str).str.fullmatch(_NUMBER_LIKE).any() for name in words}
    return [name for name in table if numeric.get(name, True)]


def numbers(table: pd.DataFrame, dtype: type = np.float32) -> Floats:
    """The cells, with NaN where a cell is empty. Decimal commas are understood."""
    words = table.select_dtypes(exclude="number")
    if not words.empty:
        table = table.assign(**_parse_numbers(words, decimal_comma=_has_decimal_commas(table)))
    with np.errstate(over="ignore"):
        values = table.to_numpy(dtype=dtype)
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise ContentError(
            f"line {table.index[row]}, column {table.columns[column]}: the value is infinite or "
            "too large. Correct it, or leave the cell empty."
        )
    return values


def _has_decimal_commas(table: pd.DataFrame) -> bool:
    cells = table.select_dtypes(exclude="number").stack().dropna().astype(str).str.strip()
    commas = cells[cells.str.fullmatch(r"[-+]?\d*(?:,\d+)+(?:[eE][-+]?\d+)?")]
    if commas.empty:
        return False
    fractions = table.select_dtypes("float").mod(1).gt(0).any(axis=None)
    points = fractions or cells.str.contains(".", regex=False).any()
    if points or commas.str.fullmatch(_COMMA_OR_THOUSANDS).all():
        (line, column), value = next(iter(commas.items()))
        raise ContentError(
            f"line {line}, column {column}: the comma in {value!r} may mark decimals or "
            "thousands. Save all numbers with a decimal point and no thousands separator."
        )
    return True


def _parse_numbers(words: pd.DataFrame, decimal_comma: bool) -> dict[str, pd.Series]:
    parsed = {}
    for name, column in words.items():
        text = column.astype(str).fillna("").str.strip().str.lower()
        spelled = text.replace({"true": "1", "false": "0"}).str.replace("\N{MINUS SIGN}", "-")
        parsed[name] = pd.to_numeric(
            spelled.str.replace(",", ".") if decimal_comma else spelled, errors="coerce"
        )
        wrong = parsed[name].isna() & ~text.isin(UNKNOWN_NUMBER)
        if wrong.any():
            line = wrong.idxmax()
            raise ContentError(
                f"line {line}, column {name}: {column[line]!r} is not a number. "
                "Correct it, or leave the cell empty."
            )
    return parsed
