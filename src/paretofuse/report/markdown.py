"""Sections as Markdown, for Prefect artifacts and the model card."""

import re
from collections import defaultdict
from typing import NamedTuple

from paretofuse.report.content import Section, Table
from paretofuse.report.naming import slug

MAX_ROWS = 100  # the UI slows down on long tables; the files hold everything
_MARKUP = re.compile(r"[\\`*_~\[\]<>|&#!$@]|:(?=//)|(?<=www)\.|^[-+]")


class Artifact(NamedTuple):
    """A Markdown document to show in the Prefect UI."""

    key: str  # the same from run to run, so that the UI shows versions
    description: str
    markdown: str


def artifacts(name: str, sections: list[Section]) -> list[Artifact]:
    """Group an experiment's sections into the Prefect artifacts that they name."""
    shown = defaultdict(list)
    for section in sections:
        if section.artifact:
            shown[f"{slug(name)}-{section.artifact}"].append(section)
    return [
        Artifact(key, escape("; ".join(s.title for s in parts)), "\n\n".join(map(_section, parts)))
        for key, parts in shown.items()
    ]


def escape(text: str) -> str:
    """Put text on one line, and escape whatever Markdown would read as markup or a link."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def document(title: str, sections: list[Section]) -> str:
    """Render sections as one Markdown document."""
    return "\n\n".join([f"# {escape(title)}", *(_section(each, "##") for each in sections)])


def _section(section: Section, heading: str = "###") -> str:
    blocks = [f"{heading} {escape(section.title)}", *map(escape, section.text)]
    blocks += [f"![{escape(figure.title)}]({figure.data_uri})" for figure in section.figures]
    if section.table:
        blocks.append(_table(section.table))
    return "\n\n".join([*blocks, *map(escape, section.notes)])


def _table(table: Table) -> str:
    rows = [[escape(cell) for cell in row] for row in [table.header, *table.rows[:MAX_ROWS]]]
    rows.insert(1, [":--" if place < table.left else "--:" for place in range(len(table.header))])
    cut = f"\n\nThe first {MAX_ROWS} of {len(table.rows)} rows." * (len(table.rows) > MAX_ROWS)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + cut
