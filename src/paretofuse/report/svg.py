"""A sheet of SVG. A plotting library takes longer to load than a cached run has for its report."""

import math
import re
from dataclasses import dataclass
from typing import Self
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len

WIDTH = 440  # a column of a paper, and legible on a phone
LETTER = 6.8  # a little above the mean width of one
INK, MUTED, GRID = "#1d2430", "#596273", "#d9dee5"
BLUE, GREY = "#1f5fa8", "#9aa5b4"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Sheet:
    """It has no styles, ids or scripts, so it can lie inside any page."""

    def __init__(self, title: str, width: float, height: float) -> None:
        size = {"width": f"{width:.0f}", "height": f"{height:.0f}"}
        self._root = Element(
            "svg",
            {
                "xmlns": "http://www.w3.org/2000/svg",
                **size,
                "viewBox": "0 0 {width} {height}".format(**size),
                "role": "img",
                "aria-label": _writable(title),
                "font-family": "Helvetica, Arial, sans-serif",
                "font-size": "12",
                "fill": INK,
            },
        )
        self.add("rect", width=width, height=height, fill="#fff")

    def add(self, tag: str, tip: str = "", /, **attributes: str | float) -> Element:
        spelled = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
            for name, value in attributes.items()
        }
        element = SubElement(self._root, tag, spelled)
        if tip:
            SubElement(element, "title").text = _writable(tip)
        return element

    def line(
        self, start: tuple[float, float], end: tuple[float, float], **look: str | float
    ) -> None:
        self.add("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1], **look)

    def text(
        self, words: str, x: float, y: float, anchor: str = "start", /, **look: str | float
    ) -> None:
        """`y` is the middle of the line."""
        self.add("text", x=x, y=y + 4, text_anchor=anchor, **look).text = _writable(words)

    def turned_text(self, words: str, x: float, y: float, anchor: str, degrees: int) -> None:
        self.text(words, x, y, anchor, transform=f"rotate({degrees} {x:.0f} {y:.0f})")

    def markup(self) -> str:
        return tostring(self._root, encoding="unicode")


@dataclass(frozen=True)
class Scale:
    """Round values that cover the data, spread between two places on the sheet."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: list[float], start: float, end: float) -> Self:
        whole = all(isinstance(value, int) for value in values)  # counts get no tick at 1.5
        low, high = min(values), max(values)
        least = max((high - low) / 5 or abs(high) / 10 or 1, whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        first -= first == last and first > 0
        return cls([step * n for n in range(first, max(last, first + 1) + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def tick_label(value: float) -> str:
    return f"{value:,.8g}".replace("-", "\N{MINUS SIGN}")


def width_of(*texts: str) -> float:
    """That of the widest, roughly. A Chinese character counts as two letters."""
    return LETTER * max(map(cell_len, texts), default=0)


def fitted(text: str, room: float) -> str:
    """Cut in the middle, for long names often differ only at their end."""
    if width_of(text) <= room:
        return text
    halves = range(min(len(text), int(room / LETTER)) // 2, 0, -1)
    cuts = (f"{text[:half]}…{text[-half:]}" for half in halves)
    return next((cut for cut in cuts if width_of(cut) <= room), "…")


def _writable(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
