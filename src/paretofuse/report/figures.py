"""Figures, as images that a page or a Prefect artifact can hold inline."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from paretofuse.report.result import Search

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, GREY = "#1f5fa8", "#c3c9d1"
STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def canvas(width: float, height: float) -> Iterator["Figure"]:
    import matplotlib  # slow to import, and a run without a search draws nothing
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        yield Figure((width, height), dpi=130, layout="constrained")


def data_uri(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def front_figure(search: Search) -> str:
    with canvas(5.6, 3.2) as figure:
        axes = figure.add_subplot(xlabel=search.cost, ylabel="Inner score %")
        for number, front in enumerate(search.others):
            label = None if number else "Outer folds"
            axes.step(front.sizes, 100 * front.scores, where="post", color=GREY, label=label)
        final = search.final
        axes.step(final.sizes, 100 * final.scores, "o-", where="post", c=BLUE, label="Final model")
        axes.locator_params(axis="x", integer=True)
        axes.legend(loc="lower right")
        return data_uri(figure)
