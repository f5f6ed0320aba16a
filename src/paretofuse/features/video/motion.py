"""How fast the faces in view move, and the bodies below them."""

import warnings
from itertools import pairwise
from typing import IO

import cv2
import numpy as np

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Image
from paretofuse.features.video.faces import Box, FaceFinder, resized
from paretofuse.features.video.regions import optical_flow

FACE_SIDE = 48  # pixels, at which the flow is measured
HOLD_SECONDS = 2.0  # a laughing face often hides from the detector, but has not left


class Motion(media.VideoExtractor):
    """Speeds are in face widths a second, whatever the distance, resolution or frame rate."""

    def __init__(self, frame_rate: float | None, smallest_face: int, detect_every: float) -> None:
        self.frame_rate = frame_rate
        self.finder = FaceFinder(smallest_face)
        self.detect_every = detect_every

    def extract(self, file: IO[bytes]) -> Features | None:
        """A step for each pair of frames that shows a face."""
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
