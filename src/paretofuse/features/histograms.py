"""Histograms of the direction of edges and of motion, in a grid of cells."""

import cv2
import numpy as np

from paretofuse.features.media import Image
from paretofuse.values import Floats

DIRECTIONS = 8  # bin 0 points right and bin 2 down
EDGE_CELLS, FLOW_CELLS = 3, 2  # a side


def orientation_histograms(image: Image) -> Floats:
    """(cells, directions) of dark-to-light edges. Each cell sums to 1, or to 0 if it is flat."""
    across, down = (cv2.Sobel(image, cv2.CV_32F, *order, ksize=3) for order in ((1, 0), (0, 1)))
    strength = _by_direction(np.dstack([across, down]), EDGE_CELLS)
    totals = strength.sum(axis=1, keepdims=True)
    return strength / np.where(totals > 0, totals, 1)


def flow_histograms(before: Image, after: Image) -> Floats:
    """(cells, directions) of motion. Each cell sums to its mean speed, in pixels a frame."""
    return _by_direction(optical_flow(before, after), FLOW_CELLS) / (after.size / FLOW_CELLS**2)


def optical_flow(before: Image, after: Image) -> Floats:
    """(height, width, 2): how far each pixel has moved right and down, by Farnebäck's method."""
    flow = np.zeros((*after.shape, 2), np.float32)
    cv2.calcOpticalFlowFarneback(before, after, flow, 0.5, 3, 15, 3, 5, 1.2, 0)
    return flow


def _by_direction(vectors: Floats, cells: int) -> Floats:
    """The summed length of (height, width, 2) vectors, by cell in reading order and direction."""
    across, down = np.moveaxis(vectors.astype(float), -1, 0)
    direction = np.floor(np.arctan2(down, across) * DIRECTIONS / (2 * np.pi) + 0.5) % DIRECTIONS
    row, column = (np.arange(size) * cells // size for size in across.shape)
    bins = (row[:, None] * cells + column) * DIRECTIONS + direction.astype(int)
    sums = np.bincount(bins.ravel(), np.hypot(across, down).ravel(), cells**2 * DIRECTIONS)
    return sums.reshape(-1, DIRECTIONS).astype(float)
