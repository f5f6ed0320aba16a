"""What each layer of a pretrained network makes of a clip's sound or face, averaged over it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, islice
from typing import IO, TYPE_CHECKING, Any

import cv2
import numpy as np

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Image
from paretofuse.features.video.faces import (
    Box,
    FaceFinder,
    centre_square,
    frame_positions,
    steady_boxes,
)
from paretofuse.features.weights import VISION, Weights, architecture

if TYPE_CHECKING:
    from paretofuse.features.embeddings.encoders import Encoder

WINDOW_SECONDS = 30  # all that Whisper has positions for
SHORTEST_SECONDS = 0.05  # of a window: the first layers need a few hundred samples
WINDOWS_IN_A_BATCH, CROPS_IN_A_BATCH = 4, 16
MODELS_KEPT = 4
MARGIN = 256 / 224  # many models' preprocessing keeps the middle 224 of 256 pixels


class AudioEmbedding(media.SoundExtractor):
    def __init__(self, model: str, revision: str) -> None:
        self.weights = Weights(model, revision)

    def extract(self, file: IO[bytes]) -> Features | None:
        self.inspect(file)
        encoder = _encoder(self.weights)
        rate = encoder.prepare.sampling_rate
        windows = media.sound_blocks(file, rate, WINDOW_SECONDS * rate, overlap=0)
        audible = (window for window in windows if len(window) >= SHORTEST_SECONDS * rate)
        # Only windows of one length share a batch, for padding would change their features.
        alike = (run for _, run in groupby(audible, key=len))
        batches = (batch for run in alike for batch in _batches(run, WINDOWS_IN_A_BATCH))
        return _pooled(encoder, batches)


class FaceEmbedding(media.VideoExtractor):
    def __init__(self, model: str, revision: str, count: int, crop: str) -> None:
        self.weights = Weights(model, revision)
        self.count = count
        self.crop = crop
        self.finder = FaceFinder()

    def extract(self, file: IO[bytes]) -> Features | None:
        crops = self.crops(file)
        return _pooled(_encoder(self.weights), _batches(crops, CROPS_IN_A_BATCH)) if crops else None

    def crops(self, file: IO[bytes]) -> list[Image]:
        images = media.read_frames(file, lambda total: frame_positions(total, self.count), "rgb24")
        if self.crop == "centre":
            return [_square(image, centre_square(image), 1) for image in images]
        faces = [self.finder.largest(image) for image in images]
        if not any(faces):
            return []
        boxes = steady_boxes(faces)
        return [_square(image, box, MARGIN) for image, box in zip(images, boxes, strict=True)]


@lru_cache(MODELS_KEPT)
def _encoder(weights: Weights) -> "Encoder":
    """Kept for the process, so that each call of `predict` does not load it again."""
    folder = weights.path()
    kind = architecture(folder)
    # It is slow to import, and `inspect` does without.
    from paretofuse.features.embeddings import encoders

    if kind in VISION:
        return encoders.Vision(folder)
    return encoders.Whisper(folder) if kind == "whisper" else encoders.Wav2Vec(folder)


def _square(image: Image, box: Box, scale: float) -> Image:
    """Beyond the frame, its edge is repeated."""
    left, top, width, height = box
    side = round(width * scale)
    corner = left + (width - side) // 2, top + (height - side) // 2
    centre = corner[0] + (side - 1) / 2, corner[1] + (side - 1) / 2
    return np.asarray(cv2.getRectSubPix(image, (side, side), centre), np.uint8)


def _batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def _pooled(encoder: "Encoder", batches: Iterable[Sequence[Any]]) -> Features | None:
    parts = [encoder.sums(batch) for batch in batches]
    if not parts:
        return None
    total = np.sum([np.concatenate(part.layers) for part in parts], axis=0)
    values = (total / sum(part.n_steps for part in parts)).astype(np.float32)
    return Features(values, _names(tuple(map(len, parts[0].layers))))


@cache
def _names(widths: tuple[int, ...]) -> list[str]:
    return [f"layer{at:02}_{unit:04}" for at, width in enumerate(widths) for unit in range(width)]
