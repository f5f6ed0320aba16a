"""Finding faces with Viola-Jones, and cutting them out."""

from functools import cached_property
from pathlib import Path

import cv2
import cv2.data
import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter

from paretofuse.features.media import Image

Box = tuple[int, int, int, int]  # left, top, width, height

DETECTION_SIDE = 540  # larger frames are searched at this shorter side, to bound the time


class FaceFinder:
    def __init__(self, smallest: int = 60) -> None:
        self.smallest = smallest

    def all(self, image: Image) -> list[Box]:
        """From the smallest to the largest; position settles ties."""
        if image.ndim == 3:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        scale = min(1.0, DETECTION_SIDE / min(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        found = self._detector.detectMultiScale(small, 1.1, 5, minSize=(self.smallest,) * 2)
        boxes = np.round(np.divide(found, scale)).astype(int).tolist()
        return sorted(map(tuple, boxes), key=lambda box: (box[2], *box))

    def largest(self, image: Image) -> Box | None:
        return next(reversed(self.all(image)), None)

    @cached_property
    def _detector(self) -> cv2.CascadeClassifier:
        cascade = Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml")
        return cv2.CascadeClassifier(str(cascade))


def steady_boxes(faces: list[Box | None]) -> list[Box]:
    """Fill gaps from the nearest frame, then let a running median overrule a stray box."""
    missed = [face is None for face in faces]
    (nearest,) = distance_transform_edt(missed, return_distances=False, return_indices=True)
    return median_filter([faces[place] for place in nearest], (5, 1), mode="nearest").tolist()


def cut(image: Image, box: Box, side: int) -> Image:
    left, top, width, height = box
    return resized(image[top : top + height, left : left + width], (side, side))


def resized(image: Image, width_and_height: tuple[int, int]) -> Image:
    return np.asarray(cv2.resize(image, width_and_height, interpolation=cv2.INTER_AREA), np.uint8)
