"""Progress reporting for the library's loops.

A `Tracker` takes a loop's items and a description, and yields the same items while it shows
progress.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

Tracker = Callable[[Sequence[Any], str], Iterable[Any]]


def untracked(items: Sequence[Any], description: str) -> Iterable[Any]:
    """Return the items, and show no progress."""
    return items
