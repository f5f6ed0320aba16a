"""A report's building blocks. Every string is plain text, to be escaped by whoever renders it."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Section:
    title: str
    artifact: str | None = None  # the Prefect artifact that shows it, if one does
    text: list[str] = field(default_factory=list)
    image: str | None = None  # a data URI
    table: Table | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Publication:
    """What a run's artifacts are called in the store."""

    versions: dict[str, int] = field(default_factory=dict)  # by name
    promoted: bool = False
    text: list[str] = field(default_factory=list)


def percent(share: float | None) -> str:
    return "none" if share is None else f"{100 * share:.1f}"


def interval(bounds: list[float] | None) -> str:
    return "none" if bounds is None else f"{percent(bounds[0])} to {percent(bounds[1])}"
