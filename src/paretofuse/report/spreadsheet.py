"""CSV files that a spreadsheet will not execute."""

import csv
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from paretofuse.errors import InputError, StorageError
from paretofuse.home import home
from paretofuse.store import digests, documents, files

LONGEST_HEADER = 100_000  # bytes

# A plain word or number after a sign, such as the class -1, can call nothing and stays as it is.
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\w.-]*\Z)")
_PREDICTION_COLUMN = re.compile(r"p_.*|start|end|score|modalities_used", re.DOTALL)


def to_csv(table: pd.DataFrame) -> str:
    """Write a table as CSV, with an apostrophe before text that would be read as a formula."""
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{name: text[name].map(_as_text) for name in text})
    write = partial(safe.rename(columns=_as_text).to_csv, index=False, lineterminator="\n")
    plain = write()
    # A carriage return in a cell gets no quotes by default, and would be read as the row's end.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in plain else plain


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def check_replaceable(url: str) -> None:
    """Refuse to write predictions over any file but earlier predictions that nobody has edited."""
    # The new file takes the old one's place, which must not happen to a device or a pipe.
    if os.path.exists(url) and not Path(url).is_file():  # noqa: PTH110 (never raises)
        raise InputError(f"{url} is not an ordinary file. Name one, or leave out --out.")
    with suppress(FileNotFoundError), files.opened(url) as existing:
        if not (header := existing.readline(LONGEST_HEADER)):
            return
        existing.seek(0)
        written = documents.read(_receipt(url))
        if not (written or _is_header_of_predictions(header)):
            raise InputError(f"{url} holds other data, which would be lost. Name another file.")
        if written and written["digest"] != digests.of_file(existing):
            raise InputError(
                f"{url} has been changed since it was written, and the changes would be lost. "
                "Name another file, or remove it."
            )


def write_predictions(url: str, table: pd.DataFrame) -> None:
    """Write predictions as CSV, and remember their digest so that an edit can be noticed."""
    check_replaceable(url)  # again, since predicting takes time
    data = to_csv(table).encode()
    files.write(url, data)
    with suppress(StorageError):  # a container's home may be read-only
        documents.write(_receipt(url), {"digest": digests.of_bytes(data)})


def _receipt(url: str) -> str:
    """Where the digest of what we wrote is kept, so as to leave no second file beside it."""
    return str(home() / "written" / f"{digests.of_json(url)[:32]}.json")


def _is_header_of_predictions(line: bytes) -> bool:
    if not line.startswith(b"id,predicted,") or b"\r" in line:  # a spreadsheet has saved it
        return False
    _, _, *others = next(csv.reader([line.decode(errors="replace")]))
    return others[-1] == "modalities_used" and all(map(_PREDICTION_COLUMN.fullmatch, others))
