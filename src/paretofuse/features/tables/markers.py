"""The mean and deviation of each marker's position over a clip."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import numbers
from paretofuse.corpus.tables import Header, by_position, find_header
from paretofuse.errors import ContentError, format_list
from paretofuse.features.base import Features
from paretofuse.features.tables.columns import counters
from paretofuse.features.tables.face_rows import coordinates, without_unseen_points
from paretofuse.features.tables.per_clip import TIME_COLUMNS, StepTable
from paretofuse.values import Floats

SKIPPING = "If it starts with columns of frames or times, count them in `skip_columns`."


class Markers(StepTable):
    """Reads a row a frame: the columns x_0, y_0, x_1 and so on, or numbers in a stated layout."""

    def __init__(
        self,
        origin: int | None,
        layout: str | None = None,
        dimensions: int | None = None,
        skip_columns: int = 0,
        **reading: Any,
    ) -> None:
        super().__init__(**reading)
        self.origin, self.layout = origin, layout
        self.dimensions, self.skip_columns = dimensions, skip_columns

    def extract(self, file: IO[bytes]) -> Features | None:
        values, columns, _ = self.steps(file)
        axes, points, _ = self._arrangement(columns)
        positions = values.astype(float).reshape(len(values), len(axes), len(points))
        return functionals(without_unseen_points(positions), axes, points, self.origin)

    def header(self, data: bytes) -> Header:
        header = find_header(data, _names_markers)
        if self.layout and not _names_markers(header.columns):
            header = by_position(header.sheet)
            header = replace(header, columns=self._named_by_layout(header.columns))
        self._arrangement(header.columns)
        return header

    def measures(self, rows: pd.DataFrame) -> tuple[Floats, list[str]]:
        *_, columns = self._arrangement(list(rows))
        first = rows.filter(["x_0", "y_0"])
        if self.layout and any(first[name].min() <= 1 for name in counters(first)):
            raise ContentError(f"what should be its first point counts the rows. {SKIPPING}")
        return numbers(rows[columns]), columns

    def _named_by_layout(self, found: list[str]) -> list[str]:
        axes, skipped = "xyz"[: self.dimensions], found[: self.skip_columns]
        n_points, spare = divmod(len(found) - len(skipped), len(axes))
        if spare or not n_points or {"frame", *TIME_COLUMNS} & {*found[len(skipped) :]}:
            raise ContentError(
                f"its {len(found) - len(skipped)} columns are not the {' and '.join(axes)} of some "
                f"points. Check `dimensions`. {SKIPPING}"
            )
        names = np.array([[f"{axis}_{point}" for point in range(n_points)] for axis in axes])
        return [*skipped, *(names if self.layout == "blocks" else names.T).ravel().tolist()]

    def _arrangement(self, columns: list[str]) -> tuple[list[str], list[int], list[str]]:
        """The axes, the point numbers, and their columns, axis by axis."""
        in_space = [name for name in columns if name.endswith("_mm")]
        flat = [name for name in columns if not name.endswith("_mm")]
        preferred = (in_space, flat) if self.dimensions == 3 else (flat, in_space)
        found = coordinates(preferred[0]) or coordinates(preferred[1])
        if not found:
            raise ContentError(
                "it has no marker columns. Name them x_0, y_0, x_1, y_1 and so on, or state their "
                'order: set `layout` to "interleaved" or "blocks", and `dimensions` to 2 or 3.'
            )
        axes = list("xyz"[: self.dimensions or 2 + any(axis == "z" for axis, _ in found)])
        points = sorted({point for _, point in found})
        if absent := [f"{a}_{p}" for a in axes for p in points if (a, p) not in found]:
            raise ContentError(
                f"it lacks the columns {format_list(absent)}. Add them, empty if unknown."
            )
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
            centred = positions - _centres(positions)
        else:
            centred = positions - positions[:, :, [points.index(origin)]]
        values = np.array([np.nanmean(centred, axis=0), np.nanstd(centred, axis=0)])
    if np.isnan(values).all():
        return None
    names = [f"{axis}_{p}_{what}" for what in ("mean", "std") for axis in axes for p in points]
    return Features(values.ravel().astype(np.float32), names)


def _centres(positions: Floats) -> Floats:
    """Each frame's mean point, as it would be if none of the clip's points were hidden in it."""
    centres = np.nanmean(positions, axis=2, keepdims=True)
    seen = ~np.isnan(positions)
    if (seen.any(axis=0) & seen.any(axis=2, keepdims=True) & ~seen).any():
        for _ in range(20):  # the face's shape and its centres are fitted in turn
            shape = np.nanmean(positions - centres, axis=0)
            shape -= np.nanmean(shape, axis=1, keepdims=True)
            centres = np.nanmean(positions - shape, axis=2, keepdims=True)
    return np.asarray(centres)


def _names_markers(columns: list[str]) -> bool:
    return len(coordinates(columns)) > 1
