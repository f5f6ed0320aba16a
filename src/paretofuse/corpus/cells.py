"""Numbers and times, as people and their programs spell them in a table."""

import re

import numpy as np
import pandas as pd

from paretofuse.errors import ContentError
from paretofuse.values import Floats

UNKNOWN_NUMBER = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?"]
NUMBER_LIKE = r"(?i)\W*(?:\d[\d.,\s]*(?:e[-+]?\d+)?|true|false)\W*"
_COMMA_OR_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"
_MILLISECONDS = r".*(?<![.a-z])(?:ms|msec)\W?"
_CLOCK_TIME = r"^(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)$"


def number_columns(table: pd.DataFrame) -> list[str]:
    """All columns but those of words alone, such as remarks."""
    words = table.select_dtypes(exclude="number")
    numeric = {name: words[name].astype(str).str.fullmatch(NUMBER_LIKE).any() for name in words}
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


def seconds(cells: pd.DataFrame) -> Floats:
    """From seconds, milliseconds if the column's name says so, 1:02.5, or 0 days 00:01:02.5."""
    minutes, plain = np.zeros(cells.shape), dict(cells.items())
    for name, column in cells.select_dtypes(exclude="number").items():
        parts = column.astype(str).str.strip().str.extract(_CLOCK_TIME)
        whole = parts[[0, 1, 2]].fillna("0").astype(float)
        minutes[:, cells.columns.get_loc(name)] = whole @ [24 * 60, 60, 1]
        plain[name] = parts[3].fillna(column)
    units = [1e-3 if re.fullmatch(_MILLISECONDS, name) else 1 for name in cells]
    return 60 * minutes + numbers(pd.DataFrame(plain), np.float64) * units
