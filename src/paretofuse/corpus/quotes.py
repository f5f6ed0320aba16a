"""Telling quotes that enclose a cell from quotes that are part of its text.

A CSV parser takes any quote at the start of a cell for the first kind, and reads on to the next
one. In a table of transcripts that merges rows without any error.
"""

import re
from collections.abc import Collection

from paretofuse.errors import ContentError

_QUOTED = r' *"(?:[^"]++|"")*+" *'
_QUOTED_IN_ONE_LINE = r' *"(?:[^"\n]++|"")*+" *'


class Quotes:
    """The quoting of a table that has this separator and this many columns."""

    def __init__(self, separator: str, width: int) -> None:
        self._separator, self._width = separator, width
        mark = re.escape(separator)
        quoted, in_one_line = _QUOTED, _QUOTED_IN_ONE_LINE
        if separator == " ":
            quoted, in_one_line = quoted.removesuffix(" *"), in_one_line.removesuffix(" *")
        cell = rf'(?:{in_one_line}|(?! *")[^{mark}\n]*+)'
        self._plain_lines = re.compile(rf"(?:{cell}(?:{mark}{cell})*+(?:\n|\Z))*+")
        self._cell = re.compile(rf"(?P<quoted>{quoted})(?![^{mark}\n])|[^{mark}\n]*")
        self._quoted_cell = re.compile(rf"(?<![^{mark}\n]){quoted}")

    def escaped(self, text: str, first_line: int, strict: Collection[int], typed: bool) -> str:
        """The same rows with stray quotes escaped, for a CSV parser.

        An empty row follows for each line break within a cell, so that rows count as lines do.
        A quote left open in one of the `strict` columns is refused. `typed` is False for text
        that we wrote ourselves, whose quotes can be trusted.
        """
        if '"' not in text:
            return text
        parts, place, line = [], 0, first_line
        while (plain := self._plain_lines.match(text, place)) and plain.end() < len(text):
            line += plain.group().count("\n")
            cells = self._cells_at(text, plain.end())
            row = text[plain.end() : cells[-1].end()]
            n_lines = row.count("\n") + 1
            if typed and self._holds_rows(row, cells):
                raise ContentError(
                    f'line {line} opens a quote (") that line {line + n_lines - 1} closes, '
                    "which would make one cell of several rows. Remove the two quotes or, if it "
                    "is one cell, its line breaks."
                )
            parts += [plain.group(), self._escaped_row(cells, line, strict), "\n" * n_lines]
            place, line = min(cells[-1].end() + 1, len(text)), line + n_lines
        return "".join([*parts, text[place:]])

    def cell_counts(self, escaped: str) -> list[int]:
        """Count the cells in each row of a text that `escaped` returned."""
        bare = self._quoted_cell.sub("", escaped) if '"' in escaped else escaped
        return [line.count(self._separator) + 1 for line in bare.split("\n")]

    def _cells_at(self, text: str, place: int) -> list[re.Match[str]]:
        cells = []
        while cell := self._cell.match(text, place):
            cells.append(cell)
            if not text.startswith(self._separator, cell.end()):
                break
            place = cell.end() + 1
        return cells

    def _holds_rows(self, row: str, cells: list[re.Match[str]]) -> bool:
        """Whether the lines of what is quoted as one row have the cells of several."""
        first, *others = (line.count(self._separator) + 1 for line in row.split("\n"))
        if min(first, max(others, default=0)) < self._width:
            return False
        # In prose a space follows each comma. It does so between cells only in a padded table.
        unspaced = re.compile(rf"{re.escape(self._separator)}(?![ \n])")
        in_quotes = (cell.group() for cell in cells if "\n" in cell.group())
        is_padded = self._separator == "\t" or not unspaced.search(row)
        return is_padded or any(map(unspaced.search, in_quotes))

    def _escaped_row(self, cells: list[re.Match[str]], line: int, strict: Collection[int]) -> str:
        texts = [cell.group() for cell in cells]
        is_whole = len(texts) >= self._width and not "".join(texts[self._width :]).strip()
        for place, cell in enumerate(cells):
            if not cell["quoted"] and (text := cell.group().lstrip(" ")).startswith('"'):
                if not is_whole or (place in strict and text.count('"') % 2):
                    raise ContentError(
                        f'line {line}: a quote (") is never closed at the end of its cell. '
                        "Close it or remove it."
                    )
                texts[place] = quoted(text)
        return self._separator.join(texts)


def quoted(cell: str) -> str:
    """Enclose a cell in quotes, as CSV does."""
    return '"' + cell.replace('"', '""') + '"'
