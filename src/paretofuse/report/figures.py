"""Figures, as images that a page or a Prefect artifact can hold inline."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any

import pandas as pd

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


def search_figure(search: Search) -> str:
    """The fronts, the hypervolume by generation, and the islands' sizes if there are islands."""
    history = pd.DataFrame(search.final.history, range(1, len(search.final.history) + 1))
    with canvas(9, 3) as figure:
        fronts, volumes, *rest = figure.subplots(1, 2 + ("islands" in history))
        fronts.set(xlabel=search.cost, ylabel="Inner score %")
        volumes.set(xlabel="Generation", ylabel="Hypervolume")
        for front in (*search.others, search.final):
            final = front is search.final
            style = {
                "color": BLUE if final else GREY,
                "label": "Final model" if final else "Outer folds",
            }
            fronts.step(
                front.sizes, 100 * front.scores, ".-" if final else "-", where="post", **style
            )
            curve = [entry["hypervolume"] for entry in front.history]
            volumes.plot(range(1, len(curve) + 1), curve, **style)
        volumes.legend(handles=volumes.lines[-2:], loc="lower right")
        if history.empty:  # every candidate was tried, so there were no generations
            fronts.legend(handles=fronts.lines[-2:], loc="lower right")
            volumes.remove()
            fronts.set_subplotspec(fronts.get_gridspec()[:])
        for axes in rest:
            sizes = pd.DataFrame(history["islands"].tolist(), history.index)
            axes.step(sizes.index, sizes, where="post", label=list(sizes))
            axes.set(xlabel="Generation", ylabel="Island size")
            axes.legend()
        for axes in figure.axes:
            axes.locator_params(axis="x", integer=True)
        return data_uri(figure)


def effects_figure(effects: dict[str, pd.DataFrame], metric: str) -> str:
    """For each key, its values' `mean`, `worst` and `best` scores."""
    heights = [len(effect) + 1.5 for effect in effects.values()]
    with canvas(6, 0.6 + 0.24 * sum(heights)) as figure:
        panels = figure.subplots(len(effects), sharex=True, squeeze=False, height_ratios=heights)
        for axes, (key, effect) in zip(panels[:, 0], effects.items(), strict=True):
            places = range(len(effect))
            axes.hlines(places, 100 * effect["worst"], 100 * effect["best"], color=GREY, lw=3)
            axes.plot(100 * effect["mean"], places, "o", color=BLUE)
            axes.set_yticks(places, [label[:40] for label in effect.index])
            axes.set_ylim(len(effect) - 0.5, -0.5)
            axes.set_title(key, loc="left", fontsize=9, fontweight="bold")
        figure.axes[-1].set_xlabel(f"Outer {metric} %")
        return data_uri(figure)


def grid_figure(
    cells: pd.DataFrame,
    score: str,
    name: str,
    panels: str,
    lines: str,
    across: str,
    limits: list[float],
) -> str:
    """The `score` column against one key, with a line and a panel for each value of two others."""
    by_panel, places = cells.groupby(panels, sort=False), cells[across].unique()
    with canvas(9, 2.8) as figure:
        row = figure.subplots(1, len(by_panel), sharey=True, squeeze=False)[0]
        for axes, (title, panel) in zip(row, by_panel, strict=True):
            scores = 100 * panel.pivot_table(score, across, lines)
            scores = scores.reindex(index=places, columns=cells[lines].unique())
            for marker, (label, line) in zip(cycle("osD^v"), scores.items()):
                axes.plot([str(place) for place in places], line, marker=marker, ms=4, label=label)
            axes.set(title=str(title), xlabel=across)
        row[0].set(ylabel=f"Outer {name} %", ylim=(100 * limits[0] - 2, 100 * limits[1] + 2))
        figure.legend(handles=row[0].lines, loc="outside right center")
        return data_uri(figure)
