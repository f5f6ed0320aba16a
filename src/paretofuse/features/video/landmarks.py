"""Face markers straight from video, by MediaPipe's face mesh network, which OpenCV runs."""

from collections.abc import Iterator
from functools import cached_property
from typing import IO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paretofuse.errors import WeightsError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import Image
from paretofuse.features.tables.per_clip import functionals
from paretofuse.features.video.faces import Box, FaceFinder
from paretofuse.features.video.settings import MESH_POINTS
from paretofuse.features.weights import Weights
from paretofuse.values import Floats

Points = NDArray[np.complex128]  # x + iy, so that a product turns and scales them

SIDE = 192  # pixels of the network's input
MARGIN = 1.5  # it was trained on crops that are this much wider than the face
EYE_CORNERS = [33, 263]  # the outer ones
SECONDS_BETWEEN_SEARCHES = 0.2  # while there is no face to follow


class View(NamedTuple):
    """The square of a frame that the network sees, which may be rotated."""

    centre: complex
    across: complex  # from its left edge to its right

    @classmethod
    def of_box(cls, box: Box) -> "View":
        """Return the upright view of a detected face."""
        left, top, width, height = box
        return cls(complex(left + width / 2, top + height / 2), width * MARGIN)

    @classmethod
    def around(cls, points: Points) -> "View":
        """Return the view of a face mesh, rotated so that the eyes are level."""
        right, left = points[EYE_CORNERS]
        turn = np.exp(1j * np.angle(left - right))
        level = points / turn
        low, high = (complex(end(level.real), end(level.imag)) for end in (np.min, np.max))
        size = high - low
        return cls((low + high) / 2 * turn, max(size.real, size.imag) * MARGIN * turn)

    def in_frame(self, points: Points) -> Points:
        """Convert points from the network's pixels to the frame's."""
        return self.centre + (points / SIDE - (0.5 + 0.5j)) * self.across

    def cut(self, image: Image) -> Image:
        """Cut the view out of an image, at the network's input size."""
        # A pixel's middle is half a step from its corner, but OpenCV counts from the middle.
        first, step = self.in_frame(np.array(0.5 + 0.5j)) - (0.5 + 0.5j), self.across / SIDE
        matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(image, matrix, (SIDE, SIDE), None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(crop, np.uint8)


class Landmarks(ClipExtractor):
    """Extract the mean and deviation of each face mesh point's position over a clip."""

    def __init__(
        self,
        model: str,
        revision: str,
        points: list[int],
        origin: int,
        frame_rate: float | None,
        smallest_face: int,
    ) -> None:
        self.weights = Weights(model, revision)
        self.points, self.origin = sorted(set(points)), origin
        self.frame_rate = frame_rate
        self.finder = FaceFinder(smallest_face)

    def inspect(self, file: IO[bytes]) -> None:
        self._network  # noqa: B018 (it is small, so `check` can afford to try it)
        media.expect_track(file, "video")

    def extract(self, file: IO[bytes]) -> Features | None:
        kept = [mesh[[*EYE_CORNERS, *self.points]] for _, mesh in self.follow(file)]
        if not kept:
            return None
        eyes, points = np.split(np.array(kept), [len(EYE_CORNERS)], axis=1)
        points /= np.median(np.abs(np.diff(eyes)))  # so that the camera's distance changes nothing
        positions = np.stack([points.real, points.imag], axis=1)
        return functionals(positions, "xy", self.points, self.origin)

    def follow(self, file: IO[bytes]) -> Iterator[tuple[float, Points]]:
        """Yield the time and mesh of each frame with a face. Each mesh says where to look next."""
        mesh, next_search = None, -np.inf
        for time, image in media.timed_frames(file, self.frame_rate, "rgb24"):
            if mesh is not None:
                mesh = self._mesh(image, View.around(mesh))
            if mesh is None and time >= next_search:
                mesh, next_search = self._search(image), time + SECONDS_BETWEEN_SEARCHES
            if mesh is not None:
                yield time, mesh

    def _search(self, image: Image) -> Points | None:
        for box in reversed(self.finder.all(image)):
            if (rough := self._mesh(image, View.of_box(box))) is not None:
                return self._mesh(image, View.around(rough))
        return None

    def _mesh(self, image: Image, view: View) -> Points | None:
        face_logit, mesh = _run(self._network, view.cut(image))
        x, y, _ = mesh.reshape(MESH_POINTS, 3).T.astype(float)
        return view.in_frame(x + 1j * y) if face_logit.item() > 0 else None

    @cached_property
    def _network(self) -> cv2.dnn.Net:
        path = self.weights.path()
        try:
            network = cv2.dnn.readNet(str(path))
            sizes = [output.size for output in _run(network, np.zeros((SIDE, SIDE, 3), np.uint8))]
        except cv2.error:
            sizes = []
        if sizes != [1, 3 * MESH_POINTS]:
            raise WeightsError(
                f"{path} is no face mesh network that OpenCV can run. Use MediaPipe's "
                f"face_landmark.tflite, which takes {SIDE} pixels and gives {MESH_POINTS} points."
            )
        return network


def _run(network: cv2.dnn.Net, crop: Image) -> list[Floats]:
    """Run the network on a crop, and return its outputs with the smaller first."""
    network.setInput(cv2.dnn.blobFromImage(crop, 1 / 255))
    outputs = network.forward(network.getUnconnectedOutLayersNames())
    return sorted(map(np.asarray, outputs), key=np.size)
