"""The three kinds of figure: a row for each thing, lines, and a matrix."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from paretofuse.report.content import Figure
from paretofuse.report.svg import (
    BLUE,
    GREY,
    GRID,
    INK,
    MUTED,
    WIDTH,
    Scale,
    Sheet,
    fitted,
    tick_label,
    width_of,
)
from paretofuse.values import Ints

COLOURS = BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", INK  # distinct to the colour-blind
DASHES = "none", "6 3", "2 2", "8 3 2 3"  # and in black and white
BANDS = "#f4f6f9", "#fff"
WIDEST_LABEL = 150
MOST_DOTS = 40


class Row(NamedTuple):
    label: str
    value: float
    caption: str
    bounds: Sequence[float] | None = None
    strong: bool = False  # in colour
    bold: bool = False


class Line(NamedTuple):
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
    """Dots with their bounds, or bars, and a dashed line at the mark. Long labels lie above."""
    labels, captions = width_of(*(r.label for r in rows)), width_of(*(r.caption for r in rows))
    above = labels > WIDEST_LABEL
    top, pitch = 22 if mark else 4, 38 if above else 22
    bottom = top + pitch * len(rows)
    values = [value for row in rows for value in (row.value, *(row.bounds or ()))]
    values += [0] * bars + ([mark[0]] if mark else [])
    start, end = (16, WIDTH - 20) if above else (labels + 16, WIDTH - captions - 20)
    x = Scale.over(values, start, end)
    sheet = Sheet(axis, WIDTH, bottom + 42)
    for place, row in enumerate(rows):
        y = top + pitch * (place + 1) - 11
        sheet.add("rect", y=y + 11 - pitch, width=WIDTH, height=pitch, fill=BANDS[place % 2])
        for tick in x.ticks:
            sheet.line((x(tick), y - 8), (x(tick), y + 8), stroke=GRID)
        if mark:
            at = x(mark[0])
            sheet.line((at, y - 8), (at, y + 8), stroke=MUTED, stroke_dasharray="3 2")
        _mark_row(sheet, x, y, row, bars)
        weight = "bold" if row.bold else "normal"
        if above:
            sheet.text(fitted(row.label, WIDTH - captions - 16), 4, y - 17, font_weight=weight)
        else:
            sheet.text(row.label, labels + 6, y, "end", font_weight=weight)
        sheet.text(row.caption, WIDTH - 4, y - 17 * above, "end", font_weight=weight)
    if mark:
        half = width_of(mark[1]) / 2
        sheet.text(mark[1], np.clip(x(mark[0]), half, WIDTH - half), 12, "middle", fill=MUTED)
    _x_axis(sheet, x, axis, bottom)
    return Figure(name, axis, sheet.markup())


def line_chart(
    name: str,
    title: str,
    axes: tuple[str, str],
    lines: Sequence[Line],
    steps: bool = False,
    categories: Sequence[str] = (),
    covers: Sequence[float] = (),
) -> Figure:
    """With `categories`, x counts them from 0. The y axis also `covers` those values."""
    looks = _looks(lines)
    top = 32 + 16 * ((len(looks) + 1) // 2 if len(looks) > 1 else 0)
    bottom = top + 180
    y = Scale.over([*covers, *(value for line in lines for value in line.y)], bottom, top)
    left = 28 + width_of(*map(tick_label, y.ticks))
    x = Scale.over([value for line in lines for value in line.x], left, WIDTH - 24)
    if categories:
        x = Scale([-0.5, len(categories) - 0.5], left, x.end)
    sheet = Sheet(title, WIDTH, bottom + 42)
    sheet.text(fitted(title, WIDTH - 30), 1, 10, font_weight="bold")
    for tick in y.ticks:
        sheet.line((left, y(tick)), (x.end, y(tick)), stroke=GRID)
        sheet.text(tick_label(tick), left - 6, y(tick), "end", fill=MUTED)
    sheet.turned_text(axes[1], 8, (top + bottom) / 2, "middle", -90)
    _x_axis(sheet, x, axes[0], bottom, categories)
    for line in lines:
        _trace(sheet, [*zip(map(x, line.x), map(y, line.y), strict=True)], looks[line.label], steps)
    for place, (label, look) in enumerate(looks.items() if len(looks) > 1 else ()):
        across, down = left + 185 * (place % 2), 30 + 16 * (place // 2)
        sheet.line((across, down), (across + 20, down), **look)
        sheet.text(fitted(label, 155), across + 26, down)
    return Figure(name, title, sheet.markup())


def matrix_chart(name: str, title: str, classes: Sequence[str], counts: Ints) -> Figure:
    """A cell is as dark as its share of its row."""
    labels = [fitted(label, WIDEST_LABEL) for label in classes]
    left, digits = width_of(*labels) + 30, width_of(str(counts.max())) + 6
    cell = np.clip((WIDTH - left) / len(labels), digits if len(labels) <= 30 else 16, 64)
    side, turned = cell * len(labels), width_of(*labels) > cell
    height = side + 42 + turned * 0.71 * width_of(*labels)
    sheet = Sheet(title, left + side + 2, height)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    for row, column in np.argwhere(counts):
        x, y, share = left + cell * column, 1 + cell * row, shares[row, column]
        tip = f"{classes[row]} as {classes[column]}: {counts[row, column]} ({share:.0%})"
        shade = f"{0.06 + 0.94 * share:.2f}"
        sheet.add("rect", tip, x=x, y=y, width=cell, height=cell, fill=BLUE, fill_opacity=shade)
        if width_of(count := str(counts[row, column])) < cell:
            ink = "#fff" if share > 0.62 else INK
            sheet.text(count, x + cell / 2, y + cell / 2, "middle", fill=ink)
    sheet.add("rect", x=left, y=1, width=side, height=side, fill="none", stroke=GREY)
    for place, label in enumerate(labels):
        middle = cell * (place + 0.5)
        sheet.text(label, left - 6, 1 + middle, "end")
        sheet.turned_text(
            label, left + middle, side + 12, "end" if turned else "middle", -45 * turned
        )
    sheet.turned_text("True class", 8, side / 2, "middle", -90)
    sheet.text("Predicted class", left + side / 2, height - 9, "middle")
    return Figure(name, title, sheet.markup())


def _mark_row(sheet: Sheet, x: Scale, y: float, row: Row, bars: bool) -> None:
    colour = BLUE if row.strong else GREY
    if row.bounds:
        low, high = ((x(bound), y) for bound in row.bounds)
        sheet.line(low, high, stroke=colour, stroke_width=2.5)
    if bars:
        sheet.line((x(0), y), (x(row.value), y), stroke=colour, stroke_width=11)
    else:
        sheet.add("circle", cx=x(row.value), cy=y, r=4.5, fill=BLUE if row.strong else MUTED)


def _x_axis(
    sheet: Sheet, x: Scale, title: str, bottom: float, categories: Sequence[str] = ()
) -> None:
    room = (x.end - x.start) / max(len(categories), 1)
    named = [(float(place), fitted(label, room)) for place, label in enumerate(categories)]
    for tick, label in named or [(tick, tick_label(tick)) for tick in x.ticks]:
        sheet.line((x(tick), bottom), (x(tick), bottom + 4), stroke=GREY)
        sheet.text(label, x(tick), bottom + 13, "middle", fill=MUTED)
    sheet.line((x.start, bottom), (x.end, bottom), stroke=GREY)
    title = fitted(title, WIDTH)
    middle = np.clip((x.start + x.end) / 2, width_of(title) / 2, WIDTH - width_of(title) / 2)
    sheet.text(title, middle, bottom + 32, "middle")


def _looks(lines: Sequence[Line]) -> dict[str, dict[str, str]]:
    strong = dict.fromkeys(line.label for line in lines if not line.faint)
    return {
        label: {"stroke": colour, "stroke_width": "2", "stroke_dasharray": dashes}
        for label, colour, dashes in zip(strong, cycle(COLOURS), cycle(DASHES))
    } | {line.label: {"stroke": GREY, "stroke_width": "1"} for line in lines if line.faint}


def _trace(sheet: Sheet, at: list[tuple[float, float]], look: dict[str, str], steps: bool) -> None:
    move = "H{:.1f}V{:.1f}" if steps else "L{:.1f} {:.1f}"
    path = "M{:.1f} {:.1f}".format(*at[0]) + "".join(move.format(*point) for point in at[1:])
    sheet.add("path", d=path, fill="none", **look)
    for x, y in at if len(at) <= (1 if look["stroke"] == GREY else MOST_DOTS) else ():
        sheet.add("circle", cx=x, cy=y, r=2.5, fill=look["stroke"])
