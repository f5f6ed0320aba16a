"""The report's figures: rows of dots or bars, lines, and a confusion matrix, as inline SVG.

Sizes are in pixels. Loading matplotlib and drawing a report takes a second or two, and a cached run
takes only three, so each figure is cached in the home folder under a digest of its data and of this
file.
"""

import json
import re
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from io import StringIO
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple
from xml.dom import minidom

import numpy as np
from rich.cells import cell_len

from paretofuse.home import home, private_folder, write_private
from paretofuse.installed import library_version
from paretofuse.report.content import Figure
from paretofuse.store import digests
from paretofuse.values import Ints

INK, MUTED, GRID = "#1d2430", "#596273", "#d9dee5"
BLUE, GREY = "#1f5fa8", "#9aa5b4"
# matplotlib measures text in the font that it ships, which few readers have.
BUNDLED_FONT, FONTS = "DejaVu Sans", "Helvetica, Arial, sans-serif"
STYLE = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "paretofuse",  # the same ids on every run
    "text.parse_math": False,  # a label may hold dollar signs
    "font.family": BUNDLED_FONT,
    "font.size": 12,
    "axes.facecolor": "none",
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 1,
    "xtick.color": GREY,
    "ytick.major.size": 0,
    "ytick.major.pad": 6,
    "lines.scale_dashes": False,
    "lines.solid_capstyle": "butt",
    **dict.fromkeys(["text.color", "axes.labelcolor"], INK),
    **dict.fromkeys(["xtick.labelcolor", "ytick.labelcolor"], MUTED),
    **dict.fromkeys([f"axes.spines.{side}" for side in ("left", "right", "top")], False),
}
DAYS_KEPT = 30
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
WIDTH = 440  # a column of a paper, and legible on a phone
LETTER_WIDTH = 6.8  # a little above the mean width of one
COLOURS = BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", INK  # distinct to the colour-blind
DASHES = (), (6, 3), (2, 2), (8, 3, 2, 3)  # and in black and white
BAND = "#f4f6f9"
WIDEST_LABEL = 150
MAX_MARKERS = 40


def to_svg(draw: Callable[..., list[str] | None], title: str, *data: Any) -> str:
    """Return the SVG of what `draw(axes, title, *data)` draws, from the cache if it is there.

    `draw` may return a tooltip for each shape of the collection to which it gave the id "tips".
    """
    spelled = json.dumps([draw.__name__, title, data], default=lambda row: np.asarray(row).tolist())
    key = digests.of_json([_code_digest(), spelled])
    path = home() / "figures" / f"{key}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    svg = _render(draw, title, data)
    with suppress(OSError):  # without a writable home, it is drawn every time
        _forget_old_figures(private_folder(path.parent))
        write_private(path, json.dumps(svg))
    return svg


def printable(text: str) -> str:
    """Replace the characters that XML cannot hold with spaces."""
    return _NOT_IN_XML.sub(" ", text)


def _render(draw: Callable[..., list[str] | None], title: str, data: tuple[Any, ...]) -> str:
    from matplotlib import style
    from matplotlib.figure import Figure

    # It warns of letters that its own font lacks, but the reader's fonts show them.
    with style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(dpi=72)
        tips = draw(figure.add_axes((0, 0, 1, 1)), title, *data)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(drawn := StringIO(), format="svg", metadata=metadata)
    document = minidom.parseString(drawn.getvalue())
    (root,) = document.getElementsByTagName("svg")
    size = {side: root.getAttribute(side).removesuffix("pt") for side in ("width", "height")}
    for name, value in (size | {"role": "img", "aria-label": printable(title)}).items():
        root.setAttribute(name, value)
    for group in root.getElementsByTagName("g"):
        if tips and group.getAttribute("id") == "tips":
            for shape, tip in zip(group.getElementsByTagName("path"), tips, strict=True):
                tooltip = shape.appendChild(document.createElement("title"))
                tooltip.appendChild(document.createTextNode(printable(tip)))
        if group.hasAttribute("id"):  # a page holds many figures, and each would repeat them
            group.removeAttribute("id")
    for text in root.getElementsByTagName("text"):
        text.setAttribute("style", text.getAttribute("style").replace(f"'{BUNDLED_FONT}'", FONTS))
    return root.toxml()


@cache
def _code_digest() -> str:
    source = digests.of_bytes(Path(__file__).read_bytes())
    return digests.of_json([source, library_version("matplotlib")])


@cache
def _forget_old_figures(folder: Path) -> None:
    for file in folder.iterdir():
        if file.stat().st_mtime < time.time() - DAYS_KEPT * 86_400:
            file.unlink(missing_ok=True)


class Row(NamedTuple):
    """One labelled value of a `row_chart`, perhaps with an interval."""

    label: str
    value: float
    caption: str
    bounds: Sequence[float] | None = None
    strong: bool = False  # in colour
    bold: bool = False


class Line(NamedTuple):
    """One series of a `line_chart`."""

    label: str  # lines of one label share a look, and a place in the legend
    x: Sequence[float]
    y: Sequence[float]
    faint: bool = False


def row_chart(
    name: str,
    axis: str,
    rows: Sequence[Row],
    mark: tuple[float, str] | None = None,
    bars: bool = False,
) -> Figure:
    """Draw each row as a dot with its bounds, or as a bar, and a dashed line at the mark."""
    return Figure(name, axis, to_svg(_draw_rows, axis, rows, mark, bars))


def line_chart(
    name: str,
    title: str,
    axes: tuple[str, str],
    lines: Sequence[Line],
    steps: bool = False,
    categories: Sequence[str] = (),
    covers: Sequence[float] = (),
) -> Figure:
    """Draw lines. With `categories`, x counts them from 0. The y axis also `covers` its values."""
    return Figure(name, title, to_svg(_draw_lines, title, axes, lines, steps, categories, covers))


def matrix_chart(name: str, title: str, classes: Sequence[str], counts: Ints) -> Figure:
    """Draw a confusion matrix, in which a cell is as dark as its share of its row."""
    return Figure(name, title, to_svg(_draw_matrix, title, classes, counts))


def _draw_rows(
    ax: Any, title: str, rows: Sequence[Row], mark: tuple[float, str] | None, bars: bool
) -> None:
    labels, captions = width_of(*(r.label for r in rows)), width_of(*(r.caption for r in rows))
    above = labels > WIDEST_LABEL  # long labels lie above their dots
    left, right = (16, 20) if above else (labels + 16, captions + 20)
    top, pitch, width = 22 if mark else 4, 38 if above else 22, WIDTH - left - right
    _place(ax, left, top, (width, pitch * len(rows)), right, title)
    values = [value for row in rows for value in (row.value, *(row.bounds or ()))]
    _scale(ax.xaxis, values + [0] * bars + ([mark[0]] if mark else []))
    ax.set(ylim=(pitch * len(rows), 0), yticks=[])
    # Upright lines are broken between the rows, where a label may lie.
    ax.grid(axis="x", linestyle=(pitch - 3, (16, pitch - 16)))
    if mark:
        dashes = pitch - 4, (4, 2, 4, 2, 3, pitch - 15)
        ax.axvline(mark[0], color=MUTED, lw=1, ls=dashes, zorder=1)
        along = (mark[0] - ax.get_xlim()[0]) / np.ptp(ax.get_xlim())
        _write(ax, mark[1], left + along * width, 12, ha="center", color=MUTED)
    for place, row in enumerate(rows):
        y, colour = pitch * (place + 1) - 11, BLUE if row.strong else GREY
        if place % 2 == 0:
            band = (y + 11 - pitch, y + 11, -left / width, 1 + right / width)
            ax.axhspan(*band, facecolor=BAND, clip_on=False, zorder=0)
        if bars:
            ax.plot([0, row.value], [y, y], color=colour, lw=11)
        if row.bounds:
            ax.plot(row.bounds, [y, y], color=colour, lw=2.5)
        if not bars:
            ax.plot(row.value, y, "o", color=BLUE if row.strong else MUTED, ms=8, clip_on=False)
        y, weight = top + y - 17 * above, "bold" if row.bold else "normal"
        label = shorten_to_width(row.label, WIDTH - captions - 16) if above else row.label
        x, alignment = (4, "left") if above else (left - 10, "right")
        _write(ax, label, x, y, ha=alignment, weight=weight)
        _write(ax, row.caption, WIDTH - 4, y, ha="right", weight=weight)


def _draw_lines(
    ax: Any,
    title: str,
    axes: tuple[str, str],
    lines: Sequence[Line],
    steps: bool,
    categories: Sequence[str],
    covers: Sequence[float],
) -> None:
    strong = dict.fromkeys(line.label for line in lines if not line.faint)
    looks = {
        label: {"color": colour, "lw": 2, "dashes": dashes}
        for label, colour, dashes in zip(strong, cycle(COLOURS), cycle(DASHES))
    } | {line.label: {"color": GREY, "lw": 1} for line in lines if line.faint}
    ticks = _scale(ax.yaxis, [*covers, *(value for line in lines for value in line.y)])
    left, legend_rows = 28 + width_of(*ticks), (len(looks) + 1) // 2 if len(looks) > 1 else 0
    _place(ax, left, 32 + 16 * legend_rows, (WIDTH - left - 24, 180), 24, axes[0])
    _scale(ax.xaxis, [value for line in lines for value in line.x])
    ax.set_ylabel(printable(axes[1]))
    if categories:
        room = (WIDTH - left - 24) / len(categories)
        labels = [shorten_to_width(label, room) for label in categories]
        ax.set_xticks(range(len(categories)), labels)
        ax.set_xlim(-0.5, len(categories) - 0.5)
    ax.grid(axis="y")
    _write(ax, shorten_to_width(title, WIDTH - 30), 1, 10, weight="bold")
    drawn, style = {}, {"ds": "steps-post" if steps else "default", "ms": 4, "clip_on": False}
    for label, x, y, faint in lines:
        marker = "o" if len(x) <= (1 if faint else MAX_MARKERS) else ""
        (drawn[label],) = ax.plot(x, y, marker=marker, **style, **looks[label])
    if legend_rows:
        handles = [drawn[label] for label in looks]
        names = [shorten_to_width(label, 155) for label in looks]
        spacing = {"borderpad": 0, "labelspacing": 0.3, "columnspacing": 1, "markerscale": 0}
        ax.legend(handles, names, loc=(0, 1.04), ncols=2, frameon=False, **spacing)


def _draw_matrix(ax: Any, title: str, classes: Sequence[str], counts: Ints) -> list[str]:
    from matplotlib.collections import PolyCollection

    labels = [shorten_to_width(label, WIDEST_LABEL) for label in classes]
    left, digits = width_of(*labels) + 30, width_of(str(counts.max())) + 6
    cell = np.clip((WIDTH - left) / len(labels), digits if len(labels) <= 30 else 16, 64)
    side, turned = cell * len(labels), width_of(*labels) > cell
    _place(ax, left, 1, (side, side), 2, "Predicted class", 42 + turned * 0.71 * width_of(*labels))
    rows, columns = np.nonzero(counts)
    n_cases = counts[rows, columns]
    shares = n_cases / counts.sum(axis=1)[rows]
    squares = np.c_[columns, rows][:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) - 0.5
    shades = [(BLUE, 0.06 + 0.94 * share) for share in shares]
    ax.add_collection(PolyCollection(squares, facecolors=shades, clip_on=False, gid="tips"))
    tips = []
    cells = zip(rows.tolist(), columns.tolist(), n_cases, shares, strict=True)
    for row, column, count, share in cells:
        tips.append(f"{classes[row]} as {classes[column]}: {count} ({share:.0%})")
        if width_of(str(count)) < cell:
            ink = "white" if share > 0.62 else INK
            ax.text(column, row, count, ha="center", va="center_baseline", color=ink)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if turned else {}
    ax.set_xticks(range(len(labels)), labels, **slant)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(xlim=(-0.5, len(labels) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    ax.set_ylabel("True class")
    ax.tick_params(length=0, pad=6, labelcolor=INK)
    ax.spines[:].set_visible(True)
    return tips


def _place(
    ax: Any,
    left: float,
    top: float,
    size: tuple[float, float],
    right: float,
    title: str,
    bottom: float = 42,
) -> None:
    """Give the axes this size and these margins, and write the horizontal one's title below.

    matplotlib's own layout would draw everything twice, and measure a font that is not shown.
    """
    width, height = round(left + size[0] + right), round(top + size[1] + bottom)
    ax.figure.set_size_inches(width / 72, height / 72)
    ax.set_position((left / width, bottom / height, size[0] / width, size[1] / height))
    _write(ax, shorten_to_width(title, width), left + size[0] / 2, height - 10, ha="center")
    ax.yaxis.set_label_coords((15 - left) / size[0], 0.5)


def _scale(axis: Any, values: list[float]) -> list[str]:
    """Make an axis cover the values, between round numbers, and return its ticks' labels."""
    from matplotlib.ticker import MaxNLocator

    low, high = min(values), max(values)
    if low == high:
        low, high = min(low, 0), max(high, 0) or 1
    whole = all(isinstance(value, int) for value in values)  # counts get no tick at 1.5
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole)
    ticks = locator.tick_values(low, high)
    labels = [f"{tick:z,.8g}".replace("-", "\N{MINUS SIGN}") for tick in ticks]
    axis.set_ticks(ticks, labels)
    axis.axes.set(**{f"{axis.axis_name}lim": (ticks[0], ticks[-1])})
    return labels


def _write(ax: Any, text: str, x: float, y: float, ha: str = "left", **look: Any) -> None:
    """Write a line whose middle is `y` pixels below the figure's top, and keep it inside."""
    width, height = ax.figure.bbox.size
    if ha == "center":
        x = np.clip(x, width_of(text) / 2, width - width_of(text) / 2)
    ax.figure.text(x / width, 1 - (y + 4) / height, printable(text), ha=ha, **look)


def width_of(*texts: str) -> float:
    """Estimate the width of the widest text. A Chinese character counts as two letters."""
    return LETTER_WIDTH * max(map(cell_len, texts), default=0)


def shorten_to_width(text: str, room: float) -> str:
    """Shorten a text to a width. It is cut in the middle, as names often differ only at the end."""
    text = printable(text)
    if width_of(text) <= room:
        return text
    halves = range(min(len(text), int(room / LETTER_WIDTH)) // 2, 0, -1)
    cuts = (f"{text[:half]}…{text[-half:]}" for half in halves)
    return next((cut for cut in cuts if width_of(cut) <= room), "…")
