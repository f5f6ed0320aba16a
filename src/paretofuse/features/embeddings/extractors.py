"""Embeddings of a clip's sound or face: the mean output of each layer of a pretrained network."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, islice
from typing import IO, TYPE_CHECKING, Any

import cv2
import numpy as np

from paretofuse.features import media
from paretofuse.features.base import Features
from paretofuse.features.media import Image
from paretofuse.features.video import faces
from paretofuse.features.weights import VISION, Weights, architecture

if TYPE_CHECKING:
    from paretofuse.features.embeddings.encoders import Encoder

WINDOW_SECONDS = 30  # all that Whisper has positions for
SHORTEST_SECONDS = 0.05  # of a window: the first layers need a few hundred samples
WINDOWS_PER_BATCH, CROPS_PER_BATCH = 4, 16
MODEL_CACHE_SIZE = 4
MARGIN = 256 / 224  # many models' preprocessing keeps the middle 224 of 256 pixels


class AudioEmbedding(media.SoundExtractor):
    """Extract the mean output of every layer of a speech model."""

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
        batches = (batch for run in alike for batch in _batches(run, WINDOWS_PER_BATCH))
        return _pooled(encoder, batches)


class FaceEmbedding(media.VideoExtractor):
    """Extract the mean output of every layer of a vision model, over evenly spaced frames."""

    def __init__(self, model: str, revision: str, count: int, crop: str) -> None:
        self.weights = Weights(model, revision)
        self.count, self.crop = count, crop
        self.finder = faces.FaceFinder()

    def extract(self, file: IO[bytes]) -> Features | None:
        crops = self.crops(file)
        return _pooled(_encoder(self.weights), _batches(crops, CROPS_PER_BATCH)) if crops else None

    def crops(self, file: IO[bytes]) -> list[Image]:
        """Return the square images to embed. There are none if no face is found."""
        images = media.read_frames(file, lambda n: faces.frame_positions(n, self.count), "rgb24")
        if self.crop == "centre":
            return [_square(image, faces.centre_square(image), 1) for image in images]
        detected = [self.finder.largest(image) for image in images]
        if not any(detected):
            return []
        boxes = faces.steady_boxes(detected)
        return [_square(image, box, MARGIN) for image, box in zip(images, boxes, strict=True)]


@lru_cache(MODEL_CACHE_SIZE)
def _encoder(weights: Weights) -> "Encoder":
    """Load a model once for each process, so that repeated predictions do not load it again."""
    folder = weights.path()
    kind = architecture(folder)
    from paretofuse.features.embeddings import encoders  # slow to import, unused by `inspect`

    if kind in VISION:
        return encoders.Vision(folder)
    return encoders.Whisper(folder) if kind == "whisper" else encoders.Wav2Vec(folder)


def _square(image: Image, box: faces.Box, scale: float) -> Image:
    """Cut a box out of an image, enlarged by `scale`. Beyond the image, its edge is repeated."""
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
