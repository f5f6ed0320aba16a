"""Scores of predicted classes with their intervals over groups, and scores of probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np

from paretofuse.evaluation.intervals import difference_interval, score_interval
from paretofuse.targets.metrics import HIT_RATES, HitRate
from paretofuse.values import NO_LABEL, Bools, Floats, Ints, Profiles

BINS = 10


def pooled_by_unit(answers: Profiles, units: Ints | None) -> tuple[Profiles, Ints]:
    """Replace each of one system's predictions by the mean of its unit's.

    Also return the index of one sample of each unit. With no units, each sample is its own.
    """
    if units is None:
        return answers, np.arange(answers.votes.shape[1])
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)

    def pool(scores: Floats) -> Floats:
        sums = np.zeros((len(first), answers.n_classes))
        np.add.at(sums, unit, np.nan_to_num(scores[0]))
        with np.errstate(invalid="ignore"):  # a unit with no answer has no decision
            return (sums / sums.sum(axis=1, keepdims=True))[None, unit]

    return replace(Profiles.of(pool(answers.decisive)), proba=pool(answers.proba)), first


def summarise(
    truth: Ints, predicted: Ints, groups: Ints | None, n_classes: int, n_repeats: int = 1
) -> dict[str, Any]:
    """Return the pooled scores, their 95% intervals, the confusion matrix and each group's scores.

    With `n_repeats`, every sample is listed that many times, which adds no evidence.
    """
    confusion = np.zeros((n_classes, n_classes + 1), int)
    np.add.at(confusion, (truth, predicted), 1)  # NO_LABEL lands in the last column
    sizes, called = confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    seen = sizes + called > 0
    summary: dict[str, Any] = {
        "macro_f1": np.mean(2 * confusion.diagonal()[seen] / (sizes + called)[seen]),
        "confusion": confusion[:, :-1],
        "precision": _shares(confusion.diagonal(), called),
        "recall": _shares(confusion.diagonal(), sizes),
        "undecided": np.sum(predicted == NO_LABEL),
    }

    names, (hits, totals) = _counts(truth, groups, n_classes, predicted == truth)
    for name, metric in HIT_RATES.items():
        summary[name] = metric.from_counts(hits.sum(axis=0), totals.sum(axis=0))
        summary[f"{name}_interval"] = score_interval(hits / n_repeats, totals / n_repeats, metric)
    if groups is not None:
        by_group = {name: metric.from_counts(hits, totals) for name, metric in HIT_RATES.items()}
        summary["groups"] = {"group": names, "samples": totals.sum(axis=1).astype(int), **by_group}
    return summary


def paired_difference(
    truth: Ints, first: Ints, second: Ints, groups: Ints | None, metric: HitRate, n_repeats: int = 1
) -> tuple[float, list[float] | None]:
    """Return the second system's score minus the first's, and its 95% interval over groups."""
    before, after = first == truth, second == truth
    _, counts = _counts(truth, groups, truth.max() + 1, before, after, before & after)
    of_first, of_second, of_both, totals = (each / n_repeats for each in counts)
    difference = float(metric.from_counts((of_second - of_first).sum(axis=0), totals.sum(axis=0)))
    return difference, difference_interval(of_first, of_second, of_both, totals, metric)


def _counts(
    truth: Ints, groups: Ints | None, n_classes: int, *selections: Bools
) -> tuple[Ints, list[Floats]]:
    """Return the groups, and (groups, classes) counts of each selection and then of all samples.

    Without groups, each sample is a group of its own.
    """
    names, units = np.unique(
        np.arange(len(truth)) if groups is None else groups, return_inverse=True
    )
    cells = units * n_classes + truth
    return names, [
        np.bincount(cells, selected, len(names) * n_classes).reshape(-1, n_classes).astype(float)
        for selected in (*selections, np.ones(len(truth)))
    ]


def _shares(parts: Ints, wholes: Ints) -> list[float | None]:
    return [
        part / whole if whole else None
        for part, whole in zip(parts.tolist(), wholes.tolist(), strict=True)
    ]


def probability_scores(truth: Ints, proba: Floats, trained: Bools | None = None) -> dict[str, Any]:
    """Return the AUC and the calibration error of the samples that have a prediction.

    A figure that they cannot give is None. `trained` is shaped as `proba`, and says which classes
    each sample's model was trained on. A class's AUC leaves out the models that never saw it, since
    they do not rank samples by it.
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
    """Return the chance that a sample of the class outscores another sample. A tie counts half."""
    members, others = is_member.sum(), (~is_member).sum()
    if not (members and others):
        return None
    rest = np.sort(scores[~is_member])
    below, up_to = (rest.searchsorted(scores[is_member], side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / 2 / others)


def calibration_error(truth: Ints, proba: Floats) -> float:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    confidence, right = proba.max(axis=1), proba.argmax(axis=1) == truth
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth))
