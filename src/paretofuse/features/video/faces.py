"""Finding faces with Viola-Jones, and cutting them out of evenly spaced frames."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import cv2
import cv2.data
import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Image

Box = tuple[int, int, int, int]  # left, top, width, height

DETECTION_SIDE = 540  # larger frames are searched at this shorter side, to bound the time


@dataclass
class FaceFinder:
    """OpenCV's frontal face detector, for faces of at least `smallest` pixels."""

    smallest: int = 60

    def all(self, image: Image) -> list[Box]:
        """Return the faces in an image, from the smallest to the largest. Position breaks ties."""
        if image.ndim == 3:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        scale = min(1.0, DETECTION_SIDE / min(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        detected = self._detector.detectMultiScale(small, 1.1, 5, minSize=(self.smallest,) * 2)
        boxes = np.round(np.divide(detected, scale)).astype(int).tolist()
        return sorted(map(tuple, boxes), key=lambda box: (box[2], *box))

    def largest(self, image: Image) -> Box | None:
        """Return the largest face in an image, or None."""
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
    """Cut a box out of an image, and resize it to a square of this side."""
    left, top, width, height = box
    return resized(image[top : top + height, left : left + width], (side, side))


def resized(image: Image, width_and_height: tuple[int, int]) -> Image:
    """Resize an image by averaging over areas."""
    return np.asarray(cv2.resize(image, width_and_height, interpolation=cv2.INTER_AREA), np.uint8)


class Frames(media.VideoExtractor):
    """Extract square grey images of the face from evenly spaced frames."""

    def __init__(self, size: int, count: int, crop: str) -> None:
        self.size, self.count, self.crop = size, count, crop
        self.finder = FaceFinder()

    def extract(self, file: IO[bytes]) -> Features:
        images = media.read_frames(file, lambda total: frame_positions(total, self.count))
        faces = [self.finder.largest(image) if self.crop == "face" else None for image in images]
        boxes = steady_boxes(faces) if any(faces) else [centre_square(image) for image in images]
        crops = [cut(image, box, self.size) for image, box in zip(images, boxes, strict=True)]
        return Features(np.stack(crops), [])


def frame_positions(total: int, count: int) -> list[int]:
    """Return the middle frames of `count` equal parts of `total` frames."""
    return [(2 * k + 1) * total // (2 * count) for k in range(count)]


def centre_square(image: Image) -> Box:
    """Return the largest square in the middle of an image."""
    height, width = image.shape[:2]
    side = min(height, width)
    return (width - side) // 2, (height - side) // 2, side, side
