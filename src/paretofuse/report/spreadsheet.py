"""CSV files that a spreadsheet will not execute."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from paretofuse.errors import InputError
from paretofuse.store import files

# A plain word or number after a sign, such as the class -1, can call nothing and stays as it is.
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\w.-]*\Z)")


def to_csv(table: pd.DataFrame) -> str:
    """Text that would be read as a formula gets a leading apostrophe."""
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{name: text[name].map(_as_text) for name in text})
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def check_replaceable(url: str) -> None:
    """Predictions are written over earlier ones, and over no other file."""
    with suppress(FileNotFoundError), files.opened(url) as existing:
        if existing.read(13) not in (b"", b"id,predicted,"):
            raise InputError(f"{url} holds other data, which would be lost. Name another file.")
