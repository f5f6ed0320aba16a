"""The figures' and tables' files, whose names change from run to run.

A ledger holds the digest of each that we wrote. A file that differs from it is the user's.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from paretofuse.report.content import FIGURES, TABLES, Section
from paretofuse.report.spreadsheet import to_csv
from paretofuse.store import digests, documents, files

LEDGER = ".exhibits.json"
CELLS = "sweep.csv"  # programs look for it by this name, so it never gives way


def exhibits(sections: list[Section]) -> Iterator[tuple[str, bytes]]:
    for section in sections:
        for figure in section.figures:
            yield figure.path, figure.svg.encode()
        if table := section.table:
            yield table.path, to_csv(pd.DataFrame(table.records)).encode()


def write_exhibits(folder: str, wanted: dict[str, bytes]) -> dict[str, str]:
    """Returns where each went: beside its own path, if a user's file is there."""
    present = {f"{sub}/{n}" for sub in (FIGURES, TABLES) for n in files.names_in(f"{folder}/{sub}")}
    present |= {CELLS} & {*files.names_in(folder)}
    ledger = (documents.read(f"{folder}/{LEDGER}") or {}).get("written", [])
    read = {p: _digest(f"{folder}/{p}") for p in present & {*wanted, *(p for p, _ in ledger)}}
    sums = {path: digests.of_bytes(data) for path, data in wanted.items()}
    ours = {p: found for p, found in read.items() if [p, found] in ledger or found == sums.get(p)}
    places = {path: _free(path, present - {*ours, CELLS}) for path in wanted}
    # First, and with the old files in it, so that a run that is killed here disowns none.
    written = [*ours.items(), *((places[path], sums[path]) for path in wanted)]
    documents.write(f"{folder}/{LEDGER}", {"written": sorted(set(written))})
    for path, data in wanted.items():
        if ours.get(places[path]) != sums[path]:
            files.write(f"{folder}/{places[path]}", data)
    files.remove_all([f"{folder}/{path}" for path in ours.keys() - places.values()])
    return places


def _digest(url: str) -> str | None:
    return files.entry(url) and digests.of_bytes(files.read(url))


def _free(path: str, taken: set[str]) -> str:
    while path in taken:
        path = str(PurePosixPath(path).with_suffix(f".new{PurePosixPath(path).suffix}"))
    return path
