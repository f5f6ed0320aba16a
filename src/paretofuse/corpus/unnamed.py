"""Tables of numbers with no header, or with one that does not say enough."""

import re
from dataclasses import replace

from paretofuse.corpus.cells import NUMBER_LIKE, UNKNOWN_NUMBER
from paretofuse.corpus.formats import Sheet
from paretofuse.corpus.tables import Header, first_rows


def by_position(sheet: Sheet) -> Header:
    """It has a column for each of the numbers' columns, named where a row of words lies above."""
    separator = sheet.separator or _between_numbers(sheet.text)
    rows = list(first_rows(sheet._replace(separator=separator)))
    above = Header(sheet, separator, sheet.first_line - 1, 0, [])
    for row in rows:
        if filled := [cell for cell in row.columns if cell not in UNKNOWN_NUMBER]:
            if not _is_heading(filled):
                break
            above = row
    below = [row.columns for row in rows if row.line > above.line]
    width = max(map(len, below), default=0) or len(above.columns)
    if not any(any(cells[width - 1 :]) for cells in [above.columns, *below]):
        width -= _ends_in_separator(below, width)
    return replace(above, columns=[*above.columns, *[""] * width][:width])


def _ends_in_separator(rows: list[list[str]], width: int) -> bool:
    """An unseen marker leaves two or three cells empty, and a spare separator only one."""
    return width > 1 and any(any(cells[width - 2 :]) for cells in rows)


def _between_numbers(text: str) -> str:
    """The last line is sure to be no title. Commas come late, for they may be decimal ones."""
    line = text.rstrip("\n ").rpartition("\n")[2]
    return next((separator for separator in "\t;|," if separator in line), " ")


def _is_heading(cells: list[str]) -> bool:
    """Words, or the columns' numbers, which pandas writes for want of names."""
    counting = any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))
    n_numbers = sum(bool(re.fullmatch(NUMBER_LIKE, cell.replace("_", "-"))) for cell in cells)
    return counting or n_numbers < len(cells) / 2
