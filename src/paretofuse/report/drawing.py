"""Turning a matplotlib drawing into SVG that can lie inside a page, and caching the result.

Loading matplotlib and drawing a report takes a second or two, and a cached run has only three.
So each drawing is kept in the home folder, under a digest of its data and its code.
"""

import inspect
import json
import re
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any
from xml.dom import minidom

import numpy as np

from paretofuse.home import home, private_folder, write_private
from paretofuse.installed import library_version
from paretofuse.store import digests

INK, MUTED, GRID = "#1d2430", "#596273", "#d9dee5"
BLUE, GREY = "#1f5fa8", "#9aa5b4"
# matplotlib measures text in the font that it ships, which few readers have.
OWN_FONT, FONTS = "DejaVu Sans", "Helvetica, Arial, sans-serif"
STYLE = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "paretofuse",  # the same ids on every run
    "text.parse_math": False,  # a label may hold dollar signs
    "font.family": OWN_FONT,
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


def to_svg(draw: Callable[..., list[str] | None], title: str, *data: Any) -> str:
    """Return the SVG of what `draw(axes, title, *data)` draws, from the cache if it is there.

    `draw` may return a tooltip for each shape of the collection to which it gave the id "tips".
    """
    spelled = json.dumps([draw.__name__, title, data], default=lambda row: np.asarray(row).tolist())
    key = digests.of_json([_code_digest(inspect.getfile(draw)), spelled])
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
        text.setAttribute("style", text.getAttribute("style").replace(f"'{OWN_FONT}'", FONTS))
    return root.toxml()


@cache
def _code_digest(file: str) -> str:
    sources = [digests.of_bytes(Path(each).read_bytes()) for each in (__file__, file)]
    return digests.of_json([*sources, library_version("matplotlib")])


@cache
def _forget_old_figures(folder: Path) -> None:
    for file in folder.iterdir():
        if file.stat().st_mtime < time.time() - DAYS_KEPT * 86_400:
            file.unlink(missing_ok=True)
