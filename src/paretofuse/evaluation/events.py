"""Scores by event: a detection is right if it overlaps a true event that no other has claimed."""

from typing import Any

import numpy as np

from paretofuse.values import Bools, Ints
from paretofuse.values.frames import stretches


def event_scores(truth: Ints, predicted: Ints, broken: Bools, n_classes: int) -> dict[str, Any]:
    """Pooled over the classes, and `by_class` for each but the background."""
    counts = []
    for label in range(1, n_classes):
        true, found = (_spans(each, broken, label) for each in (truth, predicted))
        counts.append((len(true), len(found), matches(true, found)))
    return _rates(*np.sum(counts, axis=0).tolist()) | {"by_class": [_rates(*c) for c in counts]}


def matches(true: Ints, found: Ints) -> int:
    """The most pairs that overlap, one to one, among two sorted lists of (start, end)."""
    matched = left = right = 0
    while left < len(true) and right < len(found):
        if true[left, 1] <= found[right, 0]:
            left += 1
        elif found[right, 1] <= true[left, 0]:
            right += 1
        else:
            matched, left, right = matched + 1, left + 1, right + 1
    return matched


def _spans(labels: Ints, broken: Bools, label: int) -> Ints:
    starts, ends = stretches(labels, broken)
    return np.column_stack([starts, ends])[labels[starts] == label]


def _rates(true: int, detected: int, matched: int) -> dict[str, Any]:
    return {
        "true": true,
        "detected": detected,
        "matched": matched,
        "precision": matched / max(detected, 1),
        "recall": matched / max(true, 1),
        "f1": 2 * matched / max(true + detected, 1),
    }
