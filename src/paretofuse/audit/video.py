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

SIDE, RATE, MAX_FRAMES, MIN_FRAMES = 12, 5, 25, 3
NEIGHBOURS, PROJECTIONS, FARTHEST = 4, 12, 0.25
MIN_CORRELATION, MIN_CORRELATION_OF_MOVEMENT = 0.996, 0.9
MIN_MOVEMENT = 0.5  # grey levels, as a root mean square; an encoder's noise is weaker


def summarise_video(file: IO[bytes]) -> tuple[float, Thumbnails]:
    """Decode a video to its end. Return the time of its last frame, and its first thumbnails."""
    import cv2  # slow to import, and many corpora have no video

    last, thumbnails = 0.0, list[np.ndarray]()
    for time, image in media.timed_frames(file, rate=RATE):
        last = time
        if len(thumbnails) < MAX_FRAMES:
            thumbnails.append(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return last, np.array(thumbnails, np.uint8).ravel()


def matching_pairs(thumbnails: Sequence[Thumbnails]) -> Iterator[tuple[int, int]]:
    """Yield the places of copies. Each video is compared with the few that look most like it."""
    videos = [each.reshape(-1, SIDE**2) for each in thumbnails]
    places = [place for place, video in enumerate(videos) if len(video) >= MIN_FRAMES]
    if len(places) < 2:
        return
    openings = np.array([_unit(videos[place][: 2 * RATE].mean(axis=0)) for place in places])
    axes = np.random.default_rng(0).normal(size=(openings.shape[1], PROJECTIONS))
    points = openings @ axes / np.sqrt(PROJECTIONS)
    nearest = KDTree(points).query(points, NEIGHBOURS + 1, distance_upper_bound=FARTHEST)[1]
    for own, others in zip(places, nearest, strict=True):
        for other in (places[each] for each in others if each < len(places)):
            if own != other and _is_copy(videos[own], videos[other]):
                yield own, other


def _is_copy(first: Thumbnails, second: Thumbnails) -> bool:
    pair = first[: len(second)], second[: len(first)]
    movements = [_movement(video) for video in pair]
    return bool(
        min(each.std() for each in movements) > MIN_MOVEMENT
        and _unit(pair[0]) @ _unit(pair[1]) > MIN_CORRELATION
        and _unit(movements[0]) @ _unit(movements[1]) > MIN_CORRELATION_OF_MOVEMENT
    )


def _movement(video: Thumbnails) -> Floats:
    """Take the still scene out of each frame, at whatever brightness: all clips may fade alike."""
    scene, frames = _unit(video.mean(axis=0)), video - video.mean(axis=1, keepdims=True)
    return frames - np.outer(frames @ scene, scene)


def _unit(values: np.ndarray) -> Floats:
    """Centre and scale the values, so that the product of two is their correlation."""
    centred = values.ravel() - values.mean()
    return centred / (np.linalg.norm(centred) or 1)
