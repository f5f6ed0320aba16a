"""Sequences from the faces in a video: their regions' pixels, edges and optical flow, and speed."""

import warnings
from functools import cache
from itertools import pairwise, product
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Image
from paretofuse.features.video.faces import Box, FaceFinder, cut, resized, steady_boxes
from paretofuse.values import Floats

FACE_SIDE = 48  # pixels, at which the flow is measured
HOLD_SECONDS = 2.0  # a laughing face often hides from the detector, but has not left
DIRECTIONS = 8  # bin 0 points right and bin 2 down
EDGE_CELLS, FLOW_CELLS = 3, 2  # a side


class Region(NamedTuple):
    """A part of the face, such as the mouth."""

    side: int  # pixels, after resizing
    edges: tuple[float, float, float, float]  # left, top, right and bottom, as shares of the face

    def within(self, face: Box) -> Box:
        """Return the region's box in the frame, given the face's."""
        corner, size = np.tile(face[:2], 2), np.tile(face[2:], 2)
        left, top, right, bottom = np.round(corner + size * self.edges).astype(int).tolist()
        return left, top, right - left, bottom - top


REGIONS = {
    "face": Region(64, (0, 0, 1, 1)),
    "mouth": Region(32, (0.25, 0.65, 0.75, 0.95)),
    "right-eye": Region(32, (0.12, 0.22, 0.48, 0.50)),  # the subject's, so on the left
    "left-eye": Region(32, (0.52, 0.22, 0.88, 0.50)),
}


class Face(media.VideoExtractor):
    """Extract a face region in every frame, as pixels or as histograms of edges or of motion."""

    def __init__(
        self, region: str, feature: str, frame_rate: float | None, smallest_face: int
    ) -> None:
        self.regions = tuple(REGIONS) if region == "all" else (region,)
        self.feature = feature
        self.frame_rate = frame_rate
        self.finder = FaceFinder(smallest_face)

    def extract(self, file: IO[bytes]) -> Features | None:
        """Find the face, then cut it out in a second pass, as each box depends on later frames."""
        faces = {t: self.finder.largest(i) for t, i in media.timed_frames(file, self.frame_rate)}
        if not any(faces.values()):
            return None
        frames = media.timed_frames(file, self.frame_rate)
        pixels = [
            np.hstack(
                [cut(image, part.within(box), part.side).ravel() for part in REGIONS.values()]
            )
            for (_, image), box in zip(frames, steady_boxes(list(faces.values())), strict=True)
        ]
        return self.derive(Features(np.stack(pixels), [], np.array(list(faces))))

    def derive(self, shared: Features) -> Features:
        """Compute the features from all regions' pixels, so that faces are found only once."""
        ends = np.cumsum([region.side**2 for region in REGIONS.values()])
        pixels = dict(zip(REGIONS, np.split(shared.values, ends[:-1], axis=1), strict=True))
        blocks = [
            self._describe(pixels[name].reshape(-1, REGIONS[name].side, REGIONS[name].side))
            for name in self.regions
        ]
        values = np.hstack([block.reshape(len(block), -1) for block in blocks])
        return Features(values, _names(self.regions, self.feature), shared.times)

    def _describe(self, crops: Image) -> NDArray[Any]:
        if self.feature == "pixels":
            return crops
        if self.feature == "orientation":
            return np.array([orientation_histograms(crop) for crop in crops], np.float32)
        still = np.zeros((FLOW_CELLS**2, DIRECTIONS))
        return np.array([still, *(flow_histograms(*pair) for pair in pairwise(crops))], np.float32)


@cache
def _names(regions: tuple[str, ...], feature: str) -> list[str]:
    """REGION_pixels_ROW_COLUMN, or REGION_FEATURE_CELL_DIRECTION."""
    cells = FLOW_CELLS if feature == "flow" else EDGE_CELLS
    names = []
    for name in regions:
        side = REGIONS[name].side
        shape = (side, side) if feature == "pixels" else (cells**2, DIRECTIONS)
        names += [f"{name}_{feature}_{a}_{b}" for a, b in product(*map(range, shape))]
    return names


def orientation_histograms(image: Image) -> Floats:
    """Return (cells, directions) histograms of edges. A cell sums to 1, or to 0 if it is flat."""
    across, down = (cv2.Sobel(image, cv2.CV_32F, *order, ksize=3) for order in ((1, 0), (0, 1)))
    strength = _by_direction(np.dstack([across, down]), EDGE_CELLS)
    totals = strength.sum(axis=1, keepdims=True)
    return strength / np.where(totals > 0, totals, 1)


def flow_histograms(before: Image, after: Image) -> Floats:
    """Return (cells, directions) histograms of motion. A cell sums to its mean pixels a frame."""
    return _by_direction(optical_flow(before, after), FLOW_CELLS) / (after.size / FLOW_CELLS**2)


def optical_flow(before: Image, after: Image) -> Floats:
    """Return how far each pixel moved right and down, as (height, width, 2), by Farnebäck."""
    flow = np.zeros((*after.shape, 2), np.float32)
    cv2.calcOpticalFlowFarneback(before, after, flow, 0.5, 3, 15, 3, 5, 1.2, 0)
    return flow


def _by_direction(vectors: Floats, cells: int) -> Floats:
    """The summed length of (height, width, 2) vectors, by cell in reading order and direction."""
    across, down = np.moveaxis(vectors.astype(float), -1, 0)
    direction = np.floor(np.arctan2(down, across) * DIRECTIONS / (2 * np.pi) + 0.5) % DIRECTIONS
    row, column = (np.arange(size) * cells // size for size in across.shape)
    bins = (row[:, None] * cells + column) * DIRECTIONS + direction.astype(int)
    sums = np.bincount(bins.ravel(), np.hypot(across, down).ravel(), cells**2 * DIRECTIONS)
    return sums.reshape(-1, DIRECTIONS).astype(float)


class Motion(media.VideoExtractor):
    """Extract how fast the faces in view move, and the bodies below them.

    Speeds are in face widths a second, whatever the distance, resolution or frame rate.
    """

    def __init__(self, frame_rate: float | None, smallest_face: int, detect_every: float) -> None:
        self.frame_rate = frame_rate
        self.finder = FaceFinder(smallest_face)
        self.detect_every = detect_every

    def extract(self, file: IO[bytes]) -> Features | None:
        """Return a step for each pair of consecutive frames that shows a face."""
        speeds, times, next_search = [], [], -np.inf
        last_seen: dict[Box, float] = {}
        for (start, before), (end, after) in pairwise(media.timed_frames(file, self.frame_rate)):
            if start >= next_search:
                next_search = start + self.detect_every
                last_seen = _updated(last_seen, self.finder.all(before), start)
            if last_seen and before.shape == after.shape:
                with warnings.catch_warnings(action="ignore"):  # no body may be in view
                    shift = np.nanmean([_shifts(before, after, box) for box in last_seen], axis=0)
                speeds.append(shift / (end - start))
                times.append((start + end) / 2)
        if not speeds:
            return None
        return Features(np.array(speeds, np.float32), ["face", "body"], np.array(times))


def _updated(last_seen: dict[Box, float], found: list[Box], now: float) -> dict[Box, float]:
    """The faces just found, and for a while those that none of them has replaced."""
    held = {
        box: time
        for box, time in last_seen.items()
        if now - time <= HOLD_SECONDS
        and not any(cv2.rectangleIntersectionArea(box, new) for new in found)
    }
    return held | dict.fromkeys(found, now)


def _shifts(before: Image, after: Image, face: Box) -> tuple[float, float]:
    """The mean distance moved, in face widths, within the box and within its double below."""
    left, top, width, height = face
    crops = [image[top : top + 2 * height, left : left + width] for image in (before, after)]
    if not crops[0].size:  # a held box, after the picture has changed size
        return np.nan, np.nan
    size = FACE_SIDE, max(1, round(FACE_SIDE * len(crops[0]) / height))
    first, second = (resized(crop, size) for crop in crops)
    distance = np.linalg.norm(optical_flow(first, second), axis=-1) / FACE_SIDE
    return distance[:FACE_SIDE].mean(), distance[FACE_SIDE:].mean()
