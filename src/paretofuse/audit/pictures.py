"""Recognising one video after a change of codec, size or quality.

Two takes by one person in one place look alike, so a copy must also move alike.
"""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from paretofuse.features import media
from paretofuse.values import Floats

Thumbnails = NDArray[np.uint8]  # grey images of SIDE by SIDE pixels, end to end

SIDE, RATE, MOST_FRAMES, FEWEST_FRAMES = 12, 5, 25, 3
NEIGHBOURS, PROJECTIONS, FARTHEST = 4, 12, 0.25
LEAST_CORRELATION = 0.97  # of the images, and of their changes over time
LEAST_MOVEMENT = 0.5  # grey levels, as a root mean square; an encoder's noise is weaker


def watch(file: IO[bytes]) -> tuple[float, Thumbnails]:
    """Decode a video to its end. Return the time of its last frame, and its first thumbnails."""
    last, thumbnails = 0.0, list[Floats]()
    for time, image in media.timed_frames(file, rate=RATE):
        last = time
        if len(thumbnails) < MOST_FRAMES and min(image.shape) >= SIDE:
            thumbnails.append(_shrunk(_shrunk(image).T).T)
    return last, np.array(thumbnails).round().astype(np.uint8).ravel()


def _shrunk(image: np.ndarray) -> Floats:
    edges = np.linspace(0, len(image), SIDE + 1).round().astype(int)
    return np.add.reduceat(image, edges[:-1], dtype=np.float32) / np.diff(edges)[:, None]


def matching_pairs(thumbnails: Sequence[Thumbnails]) -> Iterator[tuple[int, int]]:
    """Yield the places of copies. Each video is compared with the few that look most like it."""
    videos = [each.reshape(-1, SIDE**2) for each in thumbnails]
    places = [place for place, video in enumerate(videos) if len(video) >= FEWEST_FRAMES]
    if len(places) < 2:
        return
    openings = np.array([_unit(videos[place][:FEWEST_FRAMES]) for place in places])
    axes = np.random.default_rng(0).normal(size=(openings.shape[1], PROJECTIONS))
    points = openings @ axes / np.sqrt(PROJECTIONS)
    nearest = KDTree(points).query(points, NEIGHBOURS + 1, distance_upper_bound=FARTHEST)[1]
    for own, others in zip(places, nearest, strict=True):
        for other in (places[each] for each in others if each < len(places)):
            if own != other and _is_copy(videos[own], videos[other]):
                yield own, other


def _is_copy(first: Thumbnails, second: Thumbnails) -> bool:
    pair = first[: len(second)], second[: len(first)]
    movements = [video - video.mean(axis=0) for video in pair]
    # A change of the whole image's brightness may be the same fade in every clip.
    movements = [each - each.mean(axis=1, keepdims=True) for each in movements]
    return min(each.std() for each in movements) > LEAST_MOVEMENT and all(
        _unit(one) @ _unit(other) > LEAST_CORRELATION for one, other in (pair, movements)
    )


def _unit(values: np.ndarray) -> Floats:
    """Centre and scale the values, so that the product of two is their correlation."""
    centred = values.ravel() - values.mean()
    return centred / (np.linalg.norm(centred) or 1)
