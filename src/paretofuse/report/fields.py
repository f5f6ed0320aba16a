"""Scores and fronts as they stand in summary.json."""

from typing import Any

import numpy as np

from paretofuse.values import Evaluation, Front

SCORE_FIELDS = (
    *("uar", "uar_interval", "accuracy", "accuracy_interval"),
    *("macro_f1", "auc", "calibration_error"),
)


def score_fields(system: Evaluation) -> dict[str, Any]:
    return fields(system.scores)


def fields(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: scores[name] for name in (*SCORE_FIELDS, "events") if name in scores}


def flat_fields(scores: dict[str, Any]) -> dict[str, float | None]:
    """For a table, with each end of an interval in a column of its own."""
    flat: dict[str, float | None] = {}
    for name in SCORE_FIELDS:
        if name.endswith("interval"):
            ends = (name.replace("interval", end) for end in ("low", "high"))
            flat |= dict(zip(ends, scores.get(name) or (None, None), strict=True))
        else:
            flat[name] = scores.get(name)
    return flat


def by_class(classes: list[str], scores: dict[str, Any]) -> dict[str, dict[str, float | None]]:
    rows = zip(classes, scores["precision"], scores["recall"], scores["auc_by_class"], strict=True)
    return {name: {"precision": p, "recall": r, "auc": auc} for name, p, r, auc in rows}


def describe_front(front: Front) -> dict[str, Any]:
    return {
        "sizes": front.sizes.tolist(),
        "inner_scores": np.round(front.scores, 6).tolist(),
        "history": front.history,
    }
