"""The files of a run's results."""

import json
from collections.abc import Iterator

import pandas as pd

from paretofuse.report.content import Section
from paretofuse.report.folder import BACKUP, PREDICTIONS, RUN_FILES, SUMMARY, for_writing
from paretofuse.report.page import page
from paretofuse.report.spreadsheet import to_csv
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult

CELLS = "sweep.csv"
SWEEP_FILES = (*RUN_FILES, CELLS)


def write_results(
    result: Result, sections: list[Section], model: dict[str, bytes]
) -> tuple[list[str], list[str]]:
    """Replace the earlier results in the run's folder.

    Return the files that had to go beside a user's own, and notices about the folder.
    """
    shown = dict(exhibits(sections))
    contents = {f"model/{name}": data for name, data in model.items()}
    if isinstance(result, SweepResult):
        contents[CELLS] = to_csv(result.cells).encode()
    contents[PREDICTIONS] = to_csv(result.predictions).encode()
    contents[SUMMARY] = json.dumps(result.summary, indent=2, ensure_ascii=False).encode()
    with for_writing(result.out) as folder:
        places = folder.places_for(shown)
        contents |= {places[path]: data for path, data in shown.items()}
        contents["report.html"] = page(result.name, sections, places).encode()
        folder.replace(result.name, contents)
    kept = f"The earlier results are kept in {result.out}/{BACKUP}, in case you had edited them."
    diverted = [place for path, place in places.items() if place != path]
    return diverted, [kept] if folder.unverified else []


def exhibits(sections: list[Section]) -> Iterator[tuple[str, bytes]]:
    """The path and content of each figure and table."""
    for section in sections:
        for figure in section.figures:
            yield figure.path, figure.svg.encode()
        if table := section.table:
            yield table.path, to_csv(pd.DataFrame(table.records)).encode()
