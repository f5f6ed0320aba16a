"""Scores of predicted labels, and their intervals over groups."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from paretofuse.values import NO_LABEL, Floats, Ints, Profiles

RESAMPLES = 2000
FEW_GROUPS = 10  # below this, the bootstrap interval is known to be too narrow
METRICS = ("uar", "accuracy")


def from_counts(hits: Floats | Ints, totals: Floats | Ints, metric: str) -> Floats:
    """A metric from the right answers and the samples of each class, along the last axis."""
    if metric == "accuracy":
        return hits.sum(axis=-1) / totals.sum(axis=-1)
    recall = (hits / np.maximum(totals, 1)).sum(axis=-1) / (totals > 0).sum(axis=-1)
    return recall.round(14)  # so that equal scores tie, whichever classes their hits fall in


def score(truth: Ints, predicted: Ints, metric: str) -> Floats:
    """The metric of (..., samples) predictions. A sample with no decision is an error."""
    members = (truth[:, None] == np.unique(truth)).astype(float)
    return from_counts((predicted == truth) @ members, members.sum(axis=0), metric)


def pooled_by_unit(answers: Profiles, units: Ints | None) -> tuple[Profiles, Ints]:
    """One system's answers, each replaced by the mean of its unit's, and one place for each unit.

    With no units, each sample is its own.
    """
    if units is None:
        return answers, np.arange(answers.votes.shape[1])
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    sums = np.zeros((len(first), answers.n_classes))
    np.add.at(sums, unit, np.nan_to_num(answers.proba[0]))
    with np.errstate(invalid="ignore"):  # a unit with no answer has no decision
        return Profiles.of((sums / sums.sum(axis=1, keepdims=True))[None, unit]), first


def summarise(truth: Ints, predicted: Ints, groups: Ints | None, n_classes: int) -> dict[str, Any]:
    """Pooled scores, their 95% intervals, the confusion matrix, and each group's scores."""
    confusion = np.zeros((n_classes, n_classes + 1), int)
    np.add.at(confusion, (truth, predicted), 1)  # NO_LABEL lands in the last column
    sizes, called = confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    seen = sizes + called > 0
    summary: dict[str, Any] = {
        "macro_f1": np.mean(2 * confusion.diagonal()[seen] / (sizes + called)[seen]),
        "confusion": confusion[:, :-1],
        "undecided": np.sum(predicted == NO_LABEL),
    }

    units = np.arange(len(truth)) if groups is None else groups
    names, units = np.unique(units, return_inverse=True)
    hits, totals = np.zeros((2, len(names), n_classes))
    np.add.at(hits, (units, truth), predicted == truth)
    np.add.at(totals, (units, truth), 1)
    resampled = _resample(hits, totals)
    by_group = {metric: from_counts(hits, totals, metric) for metric in METRICS}
    for metric in METRICS:
        summary[metric] = from_counts(hits.sum(axis=0), totals.sum(axis=0), metric)
        interval = np.percentile(from_counts(*resampled, metric), [2.5, 97.5]).tolist()
        summary[f"{metric}_interval"] = interval if len(names) > 1 else None
        few = 1 < len(names) < FEW_GROUPS
        summary[f"{metric}_t_interval"] = t_interval(by_group[metric]) if few else None
    if groups is not None:
        summary["groups"] = {"group": names, "samples": totals.sum(axis=1).astype(int), **by_group}
    return summary


def t_interval(scores: Floats) -> list[float]:
    """The 95% interval of the mean of a few groups' scores, kept within 0 and 1."""
    half = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / np.sqrt(len(scores))
    return np.clip([scores.mean() - half, scores.mean() + half], 0, 1).tolist()


def _resample(hits: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Pooled (resamples, classes) counts. The draws are fixed, so systems share them."""
    rng, n_units = np.random.default_rng(0), len(hits)
    counts = np.hstack([hits, totals])
    pooled = np.array(
        [
            np.bincount(rng.integers(n_units, size=n_units), minlength=n_units) @ counts
            for _ in range(RESAMPLES)
        ]
    )
    return pooled[:, : hits.shape[1]], pooled[:, hits.shape[1] :]
