"""A report's building blocks. Every string is plain text, to be escaped by whoever renders it."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

FIGURES, TABLES = "figures", "tables"  # in the output folder

Record = Mapping[Any, Any]
Column = Callable[[Record], str]


class Table(NamedTuple):
    """A table: formatted cells for readers, and unrounded records for its CSV file."""

    header: list[str]
    rows: list[list[str]]
    name: str = ""  # of its CSV file
    records: Sequence[Record] = ()  # that file's rows, with nothing rounded
    left: int = 1  # how many of the first columns are words
    folded: bool = False  # a figure shows the same, so the page keeps it closed

    @property
    def path(self) -> str:
        """The path of its CSV file in the output folder."""
        return f"{TABLES}/{self.name}.csv"


class Figure(NamedTuple):
    """A finished SVG figure."""

    name: str  # of its SVG file
    title: str
    svg: str  # markup, in which users' text is escaped

    @property
    def path(self) -> str:
        """The path of its SVG file in the output folder."""
        return f"{FIGURES}/{self.name}.svg"

    @property
    def data_uri(self) -> str:
        """The figure as a URL that holds its content, for Markdown and notebooks."""
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


@dataclass(frozen=True)
class Section:
    """One part of a report: a title, paragraphs, figures, a table and notes."""

    title: str
    artifact: str | None = None  # the Prefect artifact that shows it, if one does
    text: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    table: Table | None = None
    notes: list[str] = field(default_factory=list)
    role: Literal["answer", "main", "minor", "quote"] = "main"


def tabulate(
    name: str, records: Sequence[Record], columns: Mapping[str, Column], **looks: Any
) -> Table:
    """Make a table of records. `columns` gives, by heading, the function that formats a cell."""
    rows = [[column(record) for column in columns.values()] for record in records]
    return Table(list(columns), rows, name, records, **looks)


def as_text(key: str) -> Column:
    """Return a column that shows this field of each record as it is."""
    return lambda record: str(record[key])


def as_percent(key: str) -> Column:
    """Return a column that shows this field of each record as a percentage."""
    return lambda record: percent(record[key])


def percent(share: float | None) -> str:
    """Write a share as a percentage with one decimal, without the sign %."""
    return "none" if share is None else f"{100 * share:.1f}"


def interval(bounds: list[float] | None, write: Callable[[float], str] = percent) -> str:
    """Write an interval as "LOW to HIGH"."""
    return "none" if bounds is None else " to ".join(map(write, bounds))


def signed_points(difference: float) -> str:
    """Write a difference between two shares in percentage points, with its sign."""
    return f"{100 * difference:+z.1f}".replace("-", "\N{MINUS SIGN}")


def join_with_and(items: Sequence[str]) -> str:
    """Join items as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def upper_first(text: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, it leaves "UAR" as it is."""
    return text[:1].upper() + text[1:]
