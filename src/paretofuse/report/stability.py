"""How far the outer folds agree on a choice: 1 if they all make the same, 0 if by chance alone."""

import numpy as np
import pandas as pd

from paretofuse.values import Bools, Floats


def subset_stability(masks: Bools) -> float | None:
    """The index of Nogueira, Sechidis and Brown for (folds, items), which allows unequal sizes.

    It is undefined for one fold, and if every fold keeps everything.
    """
    if len(masks) < 2 or not 0 < (share := masks.mean()) < 1:
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def rank_agreement(weights: Floats) -> float | None:
    """Of (folds, members), the mean Spearman correlation between two folds that rank them."""
    correlations = pd.DataFrame(weights.T).corr("spearman").to_numpy()
    pairs = correlations[np.triu_indices(len(weights), 1)]
    return None if np.isnan(pairs).all() else float(np.nanmean(pairs))


def in_a_word(stability: float) -> str:
    return "high" if stability > 0.75 else "moderate" if stability >= 0.4 else "low"
