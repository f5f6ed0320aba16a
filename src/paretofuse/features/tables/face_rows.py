"""Which rows of a face tracker's table show a face, and whose, whichever tracker wrote it."""

import re
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus import dialects
from paretofuse.corpus.cells import number_columns, numbers
from paretofuse.corpus.sample_times import is_time
from paretofuse.errors import ContentError, format_list
from paretofuse.values import Bools, Floats

MAX_FACES = 6  # more rows than this for each time mean a coarse clock
_COORDINATE = re.compile(r"(?:([xyz])_?(\d+)|(\d+)_?([xyz]))(_mm)?")
_EXPRESSION = re.compile(r"au_?\d+(?:_[rc])?|(?:brow|cheek|eye_?blink|jaw|mouth)\w+")
_BOX = re.compile(r"(?:face_?(?:rect|box)?|b?box)_?(x1?|left|w|width)")
_FOUND = re.compile(
    r"success|(?:is_|has_)?(?:face_?)?(?:detected|found|present|tracked|valid|visible)|has_face|"
    r"(?:n|num)_?faces|face_?count|(?:face|det|detection|tracking)_?(?:score|conf|confidence)|"
    r"confidence"
)
_NUMBER = r"_?(?:id|idx|index|no|nr|num|number)"
_FRAME = re.compile(rf"frames?(?:{_NUMBER})?")
_PERSON = re.compile(
    rf"identity|(?:person|individual)(?:{_NUMBER})?|(?:face|track(?:er|ing)?){_NUMBER}"
)
# These may mean other things, so they count only where a frame has several rows.
_PERHAPS_PERSON = re.compile(rf"id|name|(?:face|track|subject|participant|speaker)(?:{_NUMBER})?")


class Faces(NamedTuple):
    """Whether each row of a tracker's table shows a face, and whose it is."""

    found: Bools
    person: Floats  # the number that `face` chooses by; NaN where it cannot be told
    frame: Floats | None = None  # counted from 0, where some frames have several rows

    def of(self, rows: Bools, face: int | None) -> Bools:
        """Narrow a mask of rows to one person: the chosen `face`, or else the only one."""
        seen = np.unique(self.person[rows])
        if self.frame is not None and np.isnan(seen).any():
            raise ContentError(
                "some of its frames have several rows, and nothing tells whose they are. Add a "
                "column face_id that numbers the people, or keep one row for each frame."
            )
        if face is not None:
            return np.asarray(rows & (self.person == face))
        if len(seen) > 1:
            numbered = format_list([f"{each:g}" for each in seen])
            raise ContentError(f"it follows several faces ({numbered}). Choose one with `face`.")
        return rows


def coordinates(columns: Iterable[str]) -> dict[tuple[str, int], str]:
    """Map each (axis, point) to the column that holds it."""
    matches = filter(None, map(_COORDINATE.fullmatch, columns))
    return {(match[1] or match[4], int(match[2] or match[3])): match[0] for match in matches}


def is_face_table(rows: pd.DataFrame) -> bool:
    """Whether a table's columns are those of a face tracker."""
    has_points = sum(axis == "y" for axis, _ in coordinates(rows.columns)) > 1
    named = _named(rows, _BOX) or _named(rows, _EXPRESSION)
    return bool(has_points or named or "face_id" in rows or dialects.is_openface(rows))


def read_faces(rows: pd.DataFrame, filled: Bools, least_confidence: float) -> Faces:
    """Work out which of the `filled` rows show a face, and whose.

    A table that is not a face tracker's counts as one person throughout.
    """
    points, boxes = _points(rows), _named(rows, _BOX)
    if is_face_table(rows):
        found = filled & _trusted(rows, least_confidence) & ~_is_placeholder(rows, points)
        frame = _shared_frames(rows, found)
    else:
        found, frame = filled, _shared_frames(rows, filled) if _named(rows, _PERSON) else None
        if frame is None:
            return Faces(found, np.zeros(len(rows)))
    names = _named(rows, _PERSON)
    if frame is not None:
        names += [name for name in _named(rows, _PERHAPS_PERSON) if not rows[name].is_unique]
    for name in names:
        person = _numbered(rows[name], found)
        if frame is None or _is_unique_per_frame(person[found], frame[found]):
            return Faces(found, person, frame)
    if frame is None:
        return Faces(found, np.zeros(len(rows)))
    lefts = [name for name in boxes if not name.endswith(("w", "width"))]
    across = numbers(rows[lefts[:1]]) if lefts else None if points is None else points[:, 0]
    return Faces(found, _number_by_position(across, frame, found), frame)


def without_unseen_points(positions: Floats) -> Floats:
    """Blank a point of (frames, axes, points) wherever it leaps to 0, 0 or to -1, -1.

    Trackers such as OpenPose put a point there when it is hidden.
    """
    parked = (positions[:, 0] == positions[:, 1]) & np.isin(positions[:, 0], [0, -1])
    positions = positions.copy()
    for point in np.flatnonzero(parked.any(axis=0)):
        seen = positions[~parked[:, point], :2, point]
        seen = seen[~np.isnan(seen).any(axis=1)]
        if len(seen) > 4:
            usual_step = np.median(np.linalg.norm(np.diff(seen, axis=0), axis=1))
            if seen.min() > 5 * usual_step:
                positions[parked[:, point], :, point] = np.nan
    return positions


def _named(rows: pd.DataFrame, pattern: re.Pattern[str]) -> list[str]:
    return [*filter(pattern.fullmatch, rows)]


def _points(rows: pd.DataFrame) -> Floats | None:
    """The (rows, x and y, points) of a table with two points or more."""
    by_point = coordinates(name for name in rows if not name.endswith("_mm"))
    points = [point for axis, point in by_point if axis == "x" and ("y", point) in by_point]
    if len(points) < 2:
        return None
    names = [by_point[axis, point] for axis in "xy" for point in points]
    return numbers(rows[names]).reshape(len(rows), 2, len(points))


def _trusted(rows: pd.DataFrame, least_confidence: float) -> Bools:
    """The rows in which the tracker does not itself say that it found no face."""
    if dialects.is_openface(rows):
        success, confidence = numbers(rows[["success", "confidence"]], np.float64).T
        return np.asarray((success == 1) & (confidence >= least_confidence))
    flags = rows[_named(rows, _FOUND)].replace({"(?i)^yes$": "1", "(?i)^no$": "0"}, regex=True)
    return np.asarray(~(numbers(flags[number_columns(flags)]) <= 0).any(axis=1))


def _is_placeholder(rows: pd.DataFrame, points: Floats | None) -> Bools:
    """The rows that a tracker filled with one value, such as 0 or -1, for want of a face."""
    if points is not None:  # no face has all its points in one place
        spread = np.fmax.reduce(points, axis=2) - np.fmin.reduce(points, axis=2)
        return np.asarray((spread == 0).all(axis=1))
    if widths := [name for name in _named(rows, _BOX) if name.endswith(("w", "width"))]:
        return np.asarray(numbers(rows[widths[:1]])[:, 0] <= 0)
    values = numbers(rows[number_columns(rows[_named(rows, _EXPRESSION)])])
    if values.shape[1] < 2 or dialects.is_openface(rows):
        return np.zeros(len(rows), bool)
    zeros, negative = (values == 0).all(axis=1), (values == values[:, :1]).all(axis=1)
    negative &= values[:, 0] <= -1
    # A face at rest has zeros too, but only on a scale that often gives exactly 0.
    others = values[~zeros & ~negative]
    is_continuous = len(others) and np.mean(others == 0) < 0.05 and (others % 1 > 0).any()
    return np.asarray(negative | (zeros & bool(is_continuous)))


def _shared_frames(rows: pd.DataFrame, found: Bools) -> Floats | None:
    """Each row's frame, if any frame shows more than one face."""
    frames, times = _named(rows, _FRAME), [*filter(is_time, rows)]
    key = [name for name in frames + times if rows[name].notna().any()][:1]
    if not key:
        return None
    key += ["input"] if "input" in rows else []  # py-feat counts the frames of each picture anew
    frame = rows.groupby(key, sort=False).ngroup().to_numpy(float)
    if not pd.Series(frame[found]).dropna().duplicated().any():
        return None
    counts = rows[found].drop_duplicates().groupby(key).size()
    return None if counts.max() == 1 or (not frames and counts.median() > MAX_FACES) else frame


def _numbered(cells: "pd.Series[str]", found: Bools) -> Floats:
    """The number in each name, as in Person_1. Names without one count in alphabetical order."""
    names = cells.where(found).dropna().astype(str).str.strip()
    person = names.str.extract(r"(\d+)(?:\.0*)?\D*$")[0].astype(float)
    if person.isna().any() or person.nunique() < names.nunique():
        person = names.rank(method="dense") - 1
    # A row with no name is the only person's, if there is but one.
    only = person.max() if person.nunique() == 1 else np.nan if len(person) else 0
    return person.reindex(cells.index).fillna(only).to_numpy(float)


def _is_unique_per_frame(person: Floats, frame: Floats) -> bool:
    pairs = pd.DataFrame({"person": person, "frame": frame})
    return not (pairs.duplicated().any() or pairs["person"].isna().any())


def _number_by_position(across: Floats | None, frame: Floats, found: Bools) -> Floats:
    """Number people by where they sit, given some x of each row. NaN if they do not stay there."""
    unknown = np.full(len(frame), np.nan)
    if across is None:
        return unknown
    with warnings.catch_warnings(action="ignore"):  # a row without a face may be empty
        x = np.nanmean(across, axis=1)
    faces = pd.Series(x[found]).groupby(frame[found])
    crowded = faces.transform("size") == faces.size().max()
    seats = pd.Series(x[found])[crowded].groupby(faces.rank(method="first")).median().to_numpy()
    distance = np.abs(x[:, None] - seats)
    stays = distance[found].min(axis=1).max() < np.diff(seats).min(initial=np.inf) / 3
    person = distance.argmin(axis=1).astype(float)
    return person if stays and _is_unique_per_frame(person[found], frame[found]) else unknown
