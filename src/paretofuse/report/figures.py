"""A matplotlib figure in the project's style, for plots that are not part of a report."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE = "#1f5fa8"
STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def canvas(width: float, height: float) -> Iterator["Figure"]:
    import matplotlib  # slow to import
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        yield Figure((width, height), dpi=130, layout="constrained")
