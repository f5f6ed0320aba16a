"""A few evenly spaced frames of a video, cropped to the face."""

from typing import IO

import numpy as np

from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.face_finder import Box, FaceFinder, cut, steady_boxes
from paretofuse.features.media import Image


class Frames(ClipExtractor):
    def __init__(self, size: int, count: int, crop: str) -> None:
        self.size = size
        self.count = count
        self.crop = crop
        self.finder = FaceFinder()

    def inspect(self, file: IO[bytes]) -> None:
        media.expect_track(file, "video")

    def extract(self, file: IO[bytes]) -> Features:
        images = media.read_frames(file, lambda total: frame_positions(total, self.count))
        faces = [self.finder.largest(image) if self.crop == "face" else None for image in images]
        boxes = steady_boxes(faces) if any(faces) else [centre_square(image) for image in images]
        crops = [cut(image, box, self.size) for image, box in zip(images, boxes, strict=True)]
        return Features(np.stack(crops), [])


def frame_positions(total: int, count: int) -> list[int]:
    """The middles of `count` equal stretches of `total` frames."""
    return [(2 * k + 1) * total // (2 * count) for k in range(count)]


def centre_square(image: Image) -> Box:
    height, width = image.shape[:2]
    side = min(height, width)
    return (width - side) // 2, (height - side) // 2, side, side
