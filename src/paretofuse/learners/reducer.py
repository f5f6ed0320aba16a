"""Standardisation and the reducers, fitted on training rows."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA

from paretofuse.learners.unsupervised import Oja, OnlineKMeans, SelfOrganisingMap
from paretofuse.values import Floats, Reducer

NEGLIGIBLE = 1e-6  # of a feature's size, or of the first component's: float32 rounding, no more
MAX_EXACT_PCA = 1000  # with more rows and columns than this, an exact PCA takes many seconds
COMPETITIVE = {"kmeans": OnlineKMeans, "som": SelfOrganisingMap}


def fit_reducer(x: Floats, components: int | None, method: str = "pca", seed: int = 0) -> Reducer:
    """Fit a scaler to x, followed by a reduction to `components` columns if that is given.

    NaN values are ignored. A constant column or an empty component is transformed to 0.
    """
    mean, spread = _moments(x)
    scaler = Reducer(mean.astype(np.float32), _inverse(spread, floor=NEGLIGIBLE * abs(mean)), None)
    if components is None:
        return scaler
    x = scaler.transform(x.astype(float))
    if method in COMPETITIVE:
        layer = COMPETITIVE[method](components, random_state=seed).fit(x)
        distances = fit_reducer(layer.transform(x), None)
        return replace(scaler, prototypes=layer.weights_.astype(np.float32), distances=distances)
    if method == "oja":
        axes = Oja(components, random_state=seed).fit(x).weights_.T
    else:
        axes = _principal_axes(x, components)
    spread = (x @ axes).std(axis=0)
    whitened = axes * _inverse(spread, floor=NEGLIGIBLE * spread.max())
    return replace(scaler, axes=whitened.astype(np.float32))


def _moments(x: Floats) -> Floats:
    """Return each column's mean and deviation, using the slow NaN-aware path only where needed."""
    moments = np.array([x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)])
    if (gaps := np.isnan(moments[0])).any():
        incomplete = x[:, gaps].astype(float)
        with warnings.catch_warnings(action="ignore"):  # a column may be unknown throughout
            moments[:, gaps] = np.nanmean(incomplete, axis=0), np.nanstd(incomplete, axis=0)
    return np.nan_to_num(moments)


def _principal_axes(x: Floats, components: int) -> Floats:
    if min(x.shape) > max(MAX_EXACT_PCA, 10 * components):
        pca = PCA(components, svd_solver="randomized", iterated_power=4, random_state=0)
        x = x.astype(np.float32)
    else:
        pca = PCA(components, svd_solver="covariance_eigh" if len(x) > x.shape[1] else "full")
    with np.errstate(invalid="ignore"):  # the explained share of no variance at all
        return pca.fit(x).components_.T


def _inverse(spread: Floats, floor: Floats) -> Floats:
    varies = spread > np.maximum(floor, np.finfo(np.float32).tiny)
    return np.divide(1, spread, out=np.zeros_like(spread), where=varies).astype(np.float32)
