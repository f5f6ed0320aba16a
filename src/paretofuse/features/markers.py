"""The mean and deviation of each marker's position over a clip."""

import re
import warnings
from collections.abc import Sequence
from typing import IO

import numpy as np

from paretofuse.corpus.tables import Header, find_header, numbers, read_rows
from paretofuse.errors import ContentError, some
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.values import Floats

_COORDINATE = re.compile(r"([xyz])_?(\d+)")


class Markers(ClipExtractor):
    """Reads a table with a row a frame and the columns x_0, y_0, x_1, y_1 and so on."""

    def __init__(self, origin: int | None) -> None:
        self.origin = origin

    def inspect(self, file: IO[bytes]) -> None:
        self._layout(_header(file))

    def extract(self, file: IO[bytes]) -> Features | None:
        header = _header(file)
        axes, points, columns = self._layout(header)
        positions = numbers(read_rows(header, as_text=())[columns]).astype(float)
        shape = len(positions), len(axes), len(points)
        return functionals(positions.reshape(shape), axes, points, self.origin)

    def _layout(self, header: Header) -> tuple[list[str], list[int], list[str]]:
        """The axes, the point numbers, and their columns, axis by axis."""
        found = _coordinates(header.columns)
        if not found:
            raise ContentError(
                "it has no marker columns. Give it a header that names them x_0, y_0, x_1, y_1 "
                "and so on."
            )
        axes = sorted({"x", "y"} | {axis for axis, _ in found})
        points = sorted({point for _, point in found})
        if absent := [f"{a}_{p}" for a in axes for p in points if (a, p) not in found]:
            raise ContentError(f"it lacks the columns {some(absent)}. Add them, empty if unknown.")
        if self.origin is not None and self.origin not in points:
            raise ContentError(
                f"it has no point {self.origin} to centre on. "
                f"Set origin to one from {points[0]} to {points[-1]}."
            )
        return axes, points, [found[axis, point] for axis in axes for point in points]


def functionals(
    positions: Floats, axes: Sequence[str], points: Sequence[int], origin: int | None
) -> Features | None:
    """Of (frames, axes, points), once each frame is centred on the point `origin` or its mean."""
    with warnings.catch_warnings(action="ignore"):  # a marker that is never seen stays NaN
        if origin is None:
            centred = positions - np.nanmean(positions, axis=2, keepdims=True)
        else:
            centred = positions - positions[:, :, [points.index(origin)]]
        values = np.array([np.nanmean(centred, axis=0), np.nanstd(centred, axis=0)])
    if np.isnan(values).all():
        return None
    names = [f"{axis}_{p}_{what}" for what in ("mean", "std") for axis in axes for p in points]
    return Features(values.ravel().astype(np.float32), names)


def _header(file: IO[bytes]) -> Header:
    return find_header(file.read(), lambda columns: len(_coordinates(columns)) > 1)


def _coordinates(columns: list[str]) -> dict[tuple[str, int], str]:
    matches = filter(None, map(_COORDINATE.fullmatch, columns))
    return {(match[1], int(match[2])): match[0] for match in matches}
