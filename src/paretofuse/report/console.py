"""Tables in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from paretofuse.report.content import Table


def plain_console() -> Console:
    """Return a console that never reads users' text as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def print_table(table: Table, bold_first: bool = False) -> None:
    """Print a table, unless it has no rows."""
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, title in enumerate(table.header):
        drawn.add_column(title, justify="left" if place < table.left else "right", overflow="fold")
    for place, row in enumerate(table.rows):
        drawn.add_row(*row, style="bold" if bold_first and not place else None)
    if table.rows:
        plain_console().print(drawn)


def print_notes(notes: Iterable[str]) -> None:
    """Print each note on a line of its own, in yellow."""
    for note in notes:
        plain_console().print(f"Note: {note}", style="yellow", soft_wrap=True)
