"""A few evenly spaced frames of a video, cropped to the face."""

from functools import cached_property
from pathlib import Path
from typing import IO

import cv2
import cv2.data
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import Image

Box = tuple[int, int, int, int]  # left, top, width, height

SMALLEST_FACE = 60  # pixels
DETECTION_SIDE = 540  # larger frames are searched at this shorter side, to bound the time


class Frames(ClipExtractor):
    def __init__(self, size: int, count: int, crop: str) -> None:
        self.size = size
        self.count = count
        self.crop = crop

    def inspect(self, file: IO[bytes]) -> None:
        with media.stream_of(file, "video"):
            pass

    def extract(self, file: IO[bytes]) -> Features:
        images = media.read_frames(file, lambda total: frame_positions(total, self.count))
        faces = [self.find_face(image) if self.crop == "face" else None for image in images]
        boxes = steady_boxes(faces) if any(faces) else [centre_square(image) for image in images]
        crops = []
        for image, (left, top, width, height) in zip(images, boxes, strict=True):
            region = image[top : top + height, left : left + width]
            crops.append(cv2.resize(region, (self.size, self.size), interpolation=cv2.INTER_AREA))
        return Features(np.stack(crops), [])

    def find_face(self, image: Image) -> Box | None:
        """The largest face that Viola-Jones finds."""
        scale = min(1.0, DETECTION_SIDE / min(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        boxes = self._detector.detectMultiScale(small, 1.1, 5, minSize=(SMALLEST_FACE,) * 2)
        if len(boxes) == 0:
            return None
        largest = max(boxes, key=lambda box: (box[2], *box))  # position settles ties
        left, top, width, height = (round(edge / scale) for edge in largest)
        return left, top, width, height

    @cached_property
    def _detector(self) -> cv2.CascadeClassifier:
        cascade = Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml")
        return cv2.CascadeClassifier(str(cascade))


def frame_positions(total: int, count: int) -> list[int]:
    """The middles of `count` equal stretches of `total` frames."""
    return [(2 * k + 1) * total // (2 * count) for k in range(count)]


def steady_boxes(faces: list[Box | None]) -> list[Box]:
    """Fill gaps from the nearest frame, then let a running median overrule a stray box."""
    seen = {place: box for place, box in enumerate(faces) if box}
    filled = [seen[min(seen, key=lambda at: abs(at - place))] for place in range(len(faces))]
    windows = sliding_window_view(np.pad(filled, ((2, 2), (0, 0)), "edge"), 5, axis=0)
    return np.median(windows, axis=2).astype(int).tolist()


def centre_square(image: Image) -> Box:
    height, width = image.shape
    side = min(height, width)
    return (width - side) // 2, (height - side) // 2, side, side
