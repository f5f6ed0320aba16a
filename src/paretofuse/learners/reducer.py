"""Standardisation and PCA, fitted on training rows."""

import warnings

import numpy as np
from sklearn.decomposition import PCA

from paretofuse.values import Floats, Reducer

NEGLIGIBLE = 1e-6  # of a feature's size, or of the first component's: float32 rounding, no more


def fit_reducer(x: Floats, components: int | None) -> Reducer:
    """Unknown values are ignored. A constant column, or an empty component, comes out as 0."""
    x = x.astype(float)
    with warnings.catch_warnings(action="ignore"):  # a column may be unknown throughout
        mean, spread = np.nan_to_num([np.nanmean(x, axis=0), np.nanstd(x, axis=0)])
    scaler = Reducer(mean.astype(np.float32), _inverse(spread, floor=NEGLIGIBLE * abs(mean)), None)
    if components is None:
        return scaler
    # Both solvers are exact; the default would turn to a randomised one on wide tables.
    pca = PCA(components, svd_solver="covariance_eigh" if len(x) > x.shape[1] else "full")
    with np.errstate(invalid="ignore"):  # the explained share of no variance at all
        spread = pca.fit_transform(scaler.transform(x)).std(axis=0)
    axes = pca.components_.T * _inverse(spread, floor=NEGLIGIBLE * spread.max())
    return Reducer(scaler.mean, scaler.inverse_scale, axes.astype(np.float32))


def _inverse(spread: Floats, floor: Floats) -> Floats:
    varies = spread > np.maximum(floor, np.finfo(np.float32).tiny)
    return np.divide(1, spread, out=np.zeros_like(spread), where=varies).astype(np.float32)
