"""Showing a result: as the files of its folder, in a notebook, and in the terminal."""

import json
from collections.abc import Iterator
from typing import Any

import jinja2
import pandas as pd

from paretofuse.report.console import plain_console, print_notes, print_table
from paretofuse.report.content import Section
from paretofuse.report.folder import BACKUP, PREDICTIONS, RUN_FILES, SUMMARY, for_writing
from paretofuse.report.score_sections import (
    answer,
    answer_section,
    main_systems,
    score_section,
    systems_table,
    verdicts,
)
from paretofuse.report.spreadsheet import to_csv
from paretofuse.report.sweep_sections import hindsight_note, leaderboard
from paretofuse.report.target_report import target_report
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult, format_cell

CELLS = "sweep.csv"
SWEEP_FILES = (*RUN_FILES, CELLS)
MAX_ROWS, MAX_COLUMNS = 100, 50  # of a table; its file holds everything


def write_results(
    result: Result, sections: list[Section], model: dict[str, bytes]
) -> tuple[list[str], list[str]]:
    """Replace the earlier results in the run's folder.

    Return the files that had to go beside a user's own, and notices about the folder.
    """
    exhibits = dict(figure_and_table_files(sections))
    contents = {f"model/{name}": data for name, data in model.items()}
    if isinstance(result, SweepResult):
        contents[CELLS] = to_csv(result.cells).encode()
    contents[PREDICTIONS] = to_csv(result.predictions).encode()
    contents[SUMMARY] = json.dumps(result.summary, indent=2, ensure_ascii=False).encode()
    with for_writing(result.out) as folder:
        places = folder.places_for(exhibits)
        contents |= {places[path]: data for path, data in exhibits.items()}
        page = _render("page", name=result.name, sections=sections, paths=places)
        contents["report.html"] = page.encode()
        folder.replace(result.name, contents)
    kept = f"The earlier results are kept in {result.out}/{BACKUP}, in case you had edited them."
    diverted = [place for path, place in places.items() if place != path]
    return diverted, [kept] if folder.unverified else []


def figure_and_table_files(sections: list[Section]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each figure and table."""
    for section in sections:
        for figure in section.figures:
            yield figure.path, figure.svg.encode()
        if table := section.table:
            yield table.path, to_csv(pd.DataFrame(table.records)).encode()


def notebook(result: Result) -> str:
    """Return the HTML that a notebook shows for a result: its answer and its scores."""
    more = target_report(result).lead_sections()
    if isinstance(result, SweepResult):
        more.append(leaderboard(result, most=5))
    opening, scores = answer_section(result), score_section(result)
    return _render("notebook", result=result, answer=opening, scores=scores, more=more)


def _render(template: str, **content: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals |= {"most_rows": MAX_ROWS, "most_columns": MAX_COLUMNS}
    return templates.get_template(f"{template}.html.jinja").render(content)


def print_result(result: Result) -> None:
    """Print what `run` and `sweep` show at their end."""
    console, work = plain_console(), result.work
    console.print(f"\n{result.name}: {result.protocol}")
    print_table(systems_table("System", main_systems(result)), bold_first=True)
    for table in target_report(result).terminal_tables():
        print_table(table, bold_first=True)
    if isinstance(result, SweepResult):
        console.print(
            f"Of {len(result.cells)} cells, the final model is {format_cell(result.winner)}."
        )
        if result.hindsight:
            console.print(hindsight_note(result))
        console.print()
    elif result.plan.experiment.sweep:
        print_notes(["`run` leaves the [sweep] table aside; `paretofuse sweep` runs it."])
    console.print(answer(result), style="bold")
    console.print(*verdicts(result), "", sep="\n")
    diverted = [f"A file of yours was in the way, so ours is {path}." for path in result.diverted]
    print_notes([*result.notices, *work.licences, *diverted])
    console.print(
        f"{work.stages_computed} stages computed, {work.stages_cached} cached, "
        f"{work.clips_extracted} clips extracted."
    )
    for line in result.publication.text:
        console.print(line, soft_wrap=True)
    console.print(f"\nOpen {result.out}/report.html", style="bold", soft_wrap=True)
    beside = ["sweep.csv"] * isinstance(result, SweepResult)
    beside += ["predictions.csv", "summary.json", "model/", "figures/", "tables/"]
    console.print(f"Beside it: {', '.join(beside)}")
