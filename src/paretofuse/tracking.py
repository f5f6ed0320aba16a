"""How a loop in the library lets its caller show progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

# Given the items and a description, it yields the same items.
Tracker = Callable[[Sequence[Any], str], Iterable[Any]]


def untracked(items: Sequence[Any], description: str) -> Iterable[Any]:
    return items
