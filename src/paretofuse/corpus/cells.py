"""Numbers and times, as people and their programs spell them in a table."""

import re

import numpy as np
import pandas as pd

from paretofuse.errors import ContentError
from paretofuse.values import Floats

UNKNOWN_NUMBER = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?"]
_SPACE = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
NUMBER_LIKE = rf"(?i)\W*(?:\d(?:[\d.,]|{_SPACE})*(?:e[-+]?\d+)?|true|false)\W*"
_COMMA_OR_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"
_WITH_COMMA = r"[-+]?\d*(?:,\d+)+(?:e[-+]?\d+)?"
_SPACED_THOUSANDS = rf"[-+]?[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?"
_MILLISECONDS = r".*(?<![.a-z])(?:ms|msec)\W?"
_CLOCK_TIME = r"^(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)$"


def number_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that hold numbers, leaving out those with only words."""
    words = table.select_dtypes(exclude="number")
    like = _cells(words).str.fullmatch(NUMBER_LIKE).to_numpy(bool).reshape(words.shape)
    remarks = set(words.columns[~like.any(axis=0)])
    return [name for name in table if name not in remarks]


def _cells(words: pd.DataFrame) -> pd.Series:
    """Flatten text columns to one series, since decimal commas can give thousands of them."""
    return pd.Series(words.to_numpy(object).ravel()).astype(str).fillna("").str.strip()


def numbers(table: pd.DataFrame, dtype: type = np.float32) -> Floats:
    """Convert a table to an array, with NaN for empty cells. Decimal commas are understood."""
    words = table.select_dtypes(exclude="number")
    if not words.empty:
        parsed = _parse_numbers(words, table.select_dtypes("float"))
        table = pd.concat([table.drop(columns=words.columns), parsed], axis=1)[table.columns]
    with np.errstate(over="ignore"):
        values = table.to_numpy(dtype=dtype)
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise ContentError(
            f"line {table.index[row]}, column {table.columns[column]}: the value is infinite or "
            "too large. Correct it, or leave the cell empty."
        )
    return values


def _parse_numbers(words: pd.DataFrame, floats: pd.DataFrame) -> pd.DataFrame:
    typed = _cells(words)
    text = typed.str.lower().replace({"true": "1", "false": "0"}).str.replace("\N{MINUS SIGN}", "-")
    grouped = text.str.fullmatch(_SPACED_THOUSANDS)
    text[grouped] = text[grouped].str.replace(_SPACE, "", regex=True)

    def first(among: pd.Series) -> tuple[str, str]:
        row, column = divmod(cell := among.argmax(), words.shape[1])
        return f"line {words.index[row]}, column {words.columns[column]}", typed[cell]

    if (commas := text.str.fullmatch(_WITH_COMMA)).any():
        points = floats.mod(1).gt(0).any(axis=None) or text.str.contains(".", regex=False).any()
        if points or text[commas].str.fullmatch(_COMMA_OR_THOUSANDS).all():
            where, value = first(commas)
            raise ContentError(
                f"{where}: the comma in {value!r} may mark decimals or thousands. "
                "Save all numbers with a decimal point and no thousands separator."
            )
        text = text.str.replace(",", ".")
    parsed = pd.to_numeric(text, errors="coerce")
    if (wrong := parsed.isna() & ~text.isin(UNKNOWN_NUMBER)).any():
        where, value = first(wrong)
        raise ContentError(
            f"{where}: {value!r} is not a number. Correct it, or leave the cell empty."
        )
    return pd.DataFrame(parsed.to_numpy(float).reshape(words.shape), words.index, words.columns)


def seconds(cells: pd.DataFrame, unit: float | None = None) -> Floats:
    """Times in seconds, from plain numbers, 1:02.5, or 0 days 00:01:02.5.

    A plain number counts `unit` seconds: by default 1, or 0.001 if the column's name ends in ms.
    """
    minutes, plain = np.zeros(cells.shape), dict(cells.items())
    units = np.ones(cells.shape)
    units *= unit or [1e-3 if re.fullmatch(_MILLISECONDS, name) else 1 for name in cells]
    for name, column in cells.select_dtypes(exclude="number").items():
        parts = column.astype(str).str.strip().str.extract(_CLOCK_TIME)
        whole = parts[[0, 1, 2]].fillna("0").astype(float)
        minutes[:, cells.columns.get_loc(name)] = whole @ [24 * 60, 60, 1]
        units[parts[3].notna().to_numpy(), cells.columns.get_loc(name)] = 1
        plain[name] = parts[3].fillna(column)
    return 60 * minutes + numbers(pd.DataFrame(plain), np.float64) * units
