"""The report as HTML: a page of its own, or a few lines in a notebook."""

from collections.abc import Mapping
from typing import Any

import jinja2

from paretofuse.report.content import Section
from paretofuse.report.sections import answer_section, score_section
from paretofuse.report.sweep_sections import leaderboard
from paretofuse.report.target import target_report
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult

MOST_ROWS, MOST_COLUMNS = 100, 50  # of a table; its file holds everything


def page(name: str, sections: list[Section], paths: Mapping[str, str]) -> str:
    """`paths` gives the place of each figure's and table's file, by the one that it asked for."""
    return _render("page", name=name, sections=sections, paths=paths)


def notebook(result: Result) -> str:
    scores = score_section(result)
    board = leaderboard(result, most=5) if isinstance(result, SweepResult) else None
    more = [*target_report(result).lead_sections(), *filter(None, [board])]
    return _render(
        "notebook", result=result, answer=answer_section(result), scores=scores, more=more
    )


def _render(template: str, **content: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals |= {"most_rows": MOST_ROWS, "most_columns": MOST_COLUMNS}
    return templates.get_template(f"{template}.html.jinja").render(content)
