"""How good the probabilities are, apart from the decisions."""

from typing import Any

import numpy as np

from paretofuse.values import Bools, Floats, Ints

BINS = 10


def judge(truth: Ints, proba: Floats, trained: Bools | None = None) -> dict[str, Any]:
    """Of the samples that have an answer. A figure that they cannot give is None.

    `trained` is shaped as `proba`, and says which classes each sample's model was trained on. A
    class's AUC leaves out the models that never saw it, since they do not rank samples by it.
    """
    answered = ~np.isnan(proba[:, 0])
    ranked = answered[:, None] & (np.ones(proba.shape, bool) if trained is None else trained)
    areas = [auc(truth[rows] == label, proba[rows, label]) for label, rows in enumerate(ranked.T)]
    truth, proba = truth[answered], proba[answered]
    known = [area for area in areas if area is not None]
    return {
        "auc": float(np.mean(known)) if known else None,
        "auc_by_class": areas,
        "calibration_error": calibration_error(truth, proba) if len(truth) else None,
    }


def auc(is_member: np.ndarray, scores: Floats) -> float | None:
    """The chance that a member of the class outscores another sample; a tie counts half."""
    members, others = is_member.sum(), (~is_member).sum()
    if not (members and others):
        return None
    rest = np.sort(scores[~is_member])
    below, up_to = (rest.searchsorted(scores[is_member], side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / 2 / others)


def calibration_error(truth: Ints, proba: Floats) -> float:
    """The mean gap between the highest probability and how often it is right, over its bins."""
    confidence, right = proba.max(axis=1), proba.argmax(axis=1) == truth
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth))
