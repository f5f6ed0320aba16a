"""Random Fourier features, with which a model can use the RBF kernel and keep no training rows.

The dot product of two samples' features estimates exp(-|x - y|² / 2). That kernel is a series in
x·y. Its constant and linear terms are computed exactly, and only the rest is left to chance, which
takes away about three quarters of the error of plain random features.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct, next_fast_len

from paretofuse.values import Floats

Signs = NDArray[np.int8]
ROUNDS = 3


def draw_signs(n_columns: int, n_frequencies: int) -> Signs:
    """Return the random signs that define the frequencies for inputs of this width."""
    length = next_fast_len(max(n_columns, n_frequencies), real=True)
    return np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (ROUNDS, length))


def rbf_features(x: Floats, signs: Signs, n_frequencies: int) -> Floats:
    """Return (samples, 1 + 2 × frequencies + columns): the constant, random and linear terms."""
    x = np.asarray(x, np.float32)
    envelope = np.exp(-np.einsum("ij,ij->i", x, x) / 2)[:, None]
    phases, scale = _phases(x, signs)[:, :n_frequencies], np.float32(n_frequencies**-0.5)
    cosines, sines = np.cos(phases) - envelope, np.sin(phases) - envelope * phases
    return np.hstack([envelope, scale * cosines, scale * sines, envelope * x])


def _phases(x: Floats, signs: Signs) -> Floats:
    """Project on orthogonal, nearly Gaussian frequencies (Yu et al. 2016).

    Sign flips and cosine transforms stand in for a dense random matrix, which for thousands of
    features would be far larger and slower than the rest of the model.
    """
    length = signs.shape[1]
    rotated = np.pad(x, ((0, 0), (0, length - x.shape[1])))
    for flips in signs:
        rotated = dct(rotated * flips, norm="ortho", overwrite_x=True)
    return rotated * np.float32(length**0.5)
