"""Finding the columns of a user's table that give the label away by themselves.

A very good measurement is no leak, so the score alone does not decide. A leak also bears a mark
of having been made from the label, or the label from it: it is a code, its classes meet at a
sharp cut, they lie implausibly far apart, or no other column comes near it.
"""

from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr

from paretofuse.values import Floats, Ints

MIN_SCORE = 0.97  # the UAR from which a column is suspect
NEARLY_PERFECT = 0.99
GOOD_SCORE = 0.85  # if another column reaches it, the corpus is simply easy
IMPLAUSIBLE_OVERLAP = 1e-6  # that of two normal distributions nearly ten deviations apart
ORDINARY_ERROR = 0.1  # that of a good feature
UNLIKELY = 0.05
MIN_SAMPLES = 30  # among fewer, a good feature often makes no error
MAX_LUCK = 0.1  # the chance that any of the columns fits so well by luck
SAMPLES_PER_CODE = 5  # on average; a column with fewer to a value is a measurement
MAX_SAMPLES, MAX_SCORED = 20_000, 50
MIN_AGREEMENT = 0.4  # of neighbours; even a perfect column has only 0.5 in classes of two
MAX_STEPS = 2e9  # of the search for ranges, which grows with the square of the classes
CELLS_AT_ONCE = 4_000_000


class _Rule(NamedTuple):
    """The best way to read the label from one column."""

    score: float
    log_choices: float  # of the number of rules among which it was chosen
    is_code: bool


def leaking_columns(values: Floats, labels: Ints, groups: Ints | None) -> dict[int, float]:
    """Return the UAR that each leaking column of (samples, columns) reaches alone, by its place."""
    rows = np.random.default_rng(0).permutation(len(labels))[:MAX_SAMPLES]  # no order among ties
    rows = rows[np.bincount(labels[rows])[labels[rows]] > 1]  # a class of one fits any column
    classes, labels = np.unique(labels[rows], return_inverse=True)
    if len(classes) < 2:
        return {}
    values = values[rows]
    counts = _independent_counts(labels, None if groups is None else groups[rows])
    allowance = log(values.shape[1] / MAX_LUCK)
    scored = {c: _known(values[:, c], labels) for c in _most_promising(values, labels)}
    rules = {column: _best_rule(*known) for column, known in scored.items()}
    is_easy = any(GOOD_SCORE <= rule.score < MIN_SCORE for rule in rules.values())
    leaks = {
        column: rule.score
        for column, rule in rules.items()
        if rule.score >= MIN_SCORE
        and _evidence(rule, counts) > allowance
        and _is_more_than_a_measurement(*scored[column], rule, is_easy)
    }
    for column in _constant_in_each_class(values, labels):  # such as one of a one-hot label's
        codes = np.unique(values[:, column], return_inverse=True)[1]
        if _log_orders(np.bincount(codes)) > allowance + log(len(classes)):
            leaks[column] = _best_rule(values[:, column], labels).score
    return dict(sorted(leaks.items()))


def has_only_codes(values: Floats) -> bool:
    """Say whether every column has few values, as a questionnaire's answers do."""
    return all(len(np.unique(column)) * SAMPLES_PER_CODE <= len(values) for column in values.T)


def _independent_counts(labels: Ints, groups: Ints | None) -> Ints:
    """Count each class's samples. A group of one class, such as a patient, counts once."""
    if groups is None:
        return np.bincount(labels)
    (owners, classes), sizes = np.unique([groups, labels], axis=1, return_counts=True)
    return np.bincount(classes, np.where(np.bincount(owners)[owners] > 1, sizes, 1)).astype(int)


def _most_promising(values: Floats, labels: Ints) -> list[int]:
    """Pick the columns in whose order neighbours most often share their class."""
    sizes, parts = np.bincount(labels), []
    width = max(1, CELLS_AT_ONCE // len(labels))
    for start in range(0, values.shape[1], width):
        ordered = labels[np.argsort(values[:, start : start + width], axis=0)]
        parts.append(((ordered[1:] == ordered[:-1]) / sizes[ordered[1:]]).sum(axis=0))
    agreement = np.concatenate(parts) / len(sizes)
    best = np.argsort(-agreement, kind="stable")[:MAX_SCORED]
    return best[agreement[best] >= MIN_AGREEMENT].tolist()


def _known(column: Floats, labels: Ints) -> tuple[Floats, Ints]:
    """Leave out the empty cells, unless they are most of some class and so may mark it."""
    empty = np.isnan(column)
    if (np.bincount(labels, empty) <= np.bincount(labels) / 2).all():
        return column[~empty], labels[~empty]
    return np.where(empty, np.inf, column), labels


def _best_rule(column: Floats, labels: Ints) -> _Rule:
    """Give each value its own class if there are few values, and otherwise each range."""
    sizes = np.bincount(labels)
    n_classes, (distinct, codes) = len(sizes), np.unique(column, return_inverse=True)
    # For each value and class, what is added to the UAR by answering that class for that value.
    gains = np.zeros((len(distinct), n_classes))
    np.add.at(gains, (codes, labels), 1 / (sizes[labels] * n_classes))
    below = np.cumsum(gains, axis=0)
    best, rule = np.zeros(len(distinct)), _Rule(0, 0, len(distinct) <= 2 * n_classes)
    # One range more than classes, for "normal" may lie between "too low" and "too high".
    for n_ranges in range(1, n_classes + 2) if gains.size * n_classes <= MAX_STEPS else ():
        start = np.maximum.accumulate(best[:, None] - below).clip(min=0)
        best = (start + below).max(axis=1)
        if n_ranges >= n_classes and rule.score < MIN_SCORE:
            extra = (n_ranges - n_classes) * log(len(distinct))
            rule = rule._replace(score=float(best[-1]), log_choices=lgamma(n_classes + 1) + extra)
    if rule.score < MIN_SCORE and len(distinct) * SAMPLES_PER_CODE <= len(labels):
        return _Rule(float(gains.max(axis=1).sum()), len(distinct) * log(n_classes), True)
    return rule


def _evidence(rule: _Rule, counts: Ints) -> float:
    """Return minus the log of the chance that an unrelated column has so good a rule."""
    n_wrong = round((1 - rule.score) * counts.sum())
    errors = _log_orders(np.array([n_wrong, counts.sum() - n_wrong]))
    return _log_orders(counts) - rule.log_choices - errors - n_wrong * log(len(counts) - 1)


def _log_orders(counts: Ints) -> float:
    """Return the log of the number of ways to order items of these kinds."""
    return lgamma(counts.sum() + 1) - sum(lgamma(count + 1) for count in counts)


def _is_more_than_a_measurement(column: Floats, labels: Ints, rule: _Rule, is_easy: bool) -> bool:
    n_wrong = round((1 - rule.score) * len(labels))
    if n_wrong and bdtr(n_wrong, len(labels), ORDINARY_ERROR) > UNLIKELY:
        return False  # among so few samples, an ordinary feature may do as well
    if rule.is_code or np.isinf(column).any():  # the latter: its empty cells mark a class
        return True
    expected = _overlap(column, labels)
    # The cuts were fitted to these samples, which hides about half of their errors.
    is_sharp = bdtr(2 * n_wrong + 1, len(labels), expected) < UNLIKELY
    is_perfect = not n_wrong or max(expected, 1 - rule.score) < 1 - NEARLY_PERFECT
    stands_alone = is_perfect and not is_easy and len(labels) >= MIN_SAMPLES
    return bool(is_sharp or expected < IMPLAUSIBLE_OVERLAP or stands_alone)


def _overlap(column: Floats, labels: Ints) -> float:
    """Return the error rate of normal distributions with the classes' means and deviations."""
    sizes = np.bincount(labels)
    means = np.bincount(labels, column) / sizes
    spreads = np.sqrt(np.bincount(labels, (column - means[labels]) ** 2) / sizes)
    order = np.argsort(means)
    room = np.maximum(spreads[order][1:] + spreads[order][:-1], np.finfo(np.float32).tiny)
    return float(2 * ndtr(-np.diff(means[order]) / room).sum() / len(sizes))


def _constant_in_each_class(values: Floats, labels: Ints) -> list[int]:
    examples = values[np.unique(labels, return_index=True)[1]]
    return np.flatnonzero((values == examples[labels]).all(axis=0)).tolist()
