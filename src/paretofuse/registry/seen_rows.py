"""Telling by their feature values which of some new samples a model was trained on.

There are two ways. Fingerprints travel with the model, so they cover only the rows that nobody
could guess. The values themselves stay in the store. They also find copies that were rounded, and
copies of tables so coarse that some rows are equal by chance.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from paretofuse.values import Dataset, Floats, Ints

MAX_COLUMNS = 64  # more would tell no further rows apart
ROWS_SAMPLED = 2000  # to find the columns that vary most
# A fingerprint has far fewer bits than its row, so nearly all guesses that fit it are wrong.
FINGERPRINT_BYTES, UNGUESSABLE_BITS = 6, 64
# A column in which values repeat, such as an age, is left out, since it could be tried out.
MIN_MEASURED_VALUES = 200
# The same holds for the digest of a whole table that has at least this many rows.
TABLE_BYTES, MIN_ROWS, MIN_DISTINCT_ROWS = 3, 30, 12
CHANCE = 1e-4  # matches that are less likely than this are no coincidence
SIGNIFICANT_DIGITS, MAX_DECIMALS = 6, 12
UNKNOWN = -1e30  # stands for NaN, which equals nothing


@dataclass(frozen=True)
class Fingerprints:
    """What a model's folder knows about the training rows of one modality."""

    columns: list[int]
    rows: list[str]
    table: str | None  # of all rows with their labels, in any order

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, groups: Ints, labels: list[str]) -> Self:
        """Fingerprint these training rows, leaving out any whose values could be guessed."""
        rows = rows[dataset.present[rows]]
        varied = _varied_columns(dataset, rows)
        distinct = np.unique(_values(dataset, rows, varied), axis=0)
        columns = varied[_n_values(distinct) > min(len(distinct) / 2, MIN_MEASURED_VALUES)]
        distinct, _, n_groups = _distinct(_values(dataset, rows, columns), groups[rows])
        safe = distinct[(n_groups == 1) & (_surprisal(distinct) >= UNGUESSABLE_BITS)]
        table = _table_digest(dataset, rows, labels)
        return cls(columns.tolist(), sorted(map(_fingerprint, safe)), table)

    def matching_rows(self, dataset: Dataset) -> Ints:
        """Return the dataset's rows that were trained on."""
        known, rows = set(self.rows), np.flatnonzero(dataset.present)
        if not (known and len(rows)):
            return rows[:0]
        values = _values(dataset, rows, np.array(self.columns))
        return rows[[_fingerprint(row) in known for row in values]]

    def matches_table(self, dataset: Dataset, labels: list[str]) -> bool:
        """Tell whether a dataset and its labels are the whole training table, in any order."""
        rows = np.flatnonzero(dataset.present)
        return self.table is not None and self.table == _table_digest(dataset, rows, labels)


@dataclass(frozen=True)
class TrainingRows:
    """What the store knows about the training rows of one modality."""

    columns: Ints
    values: Floats  # (samples, columns)
    groups: Ints  # without speakers, each sample is a group of its own

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints, groups: Ints) -> Self:
        """Keep the values of these training rows, in the columns that vary most."""
        rows = rows[dataset.present[rows]]
        columns = _varied_columns(dataset, rows)
        return cls(columns, _values(dataset, rows, columns), groups[rows])

    def matching_rows(self, dataset: Dataset) -> Ints:
        """The samples that equal a training row, unless chance explains that.

        Rows are compared at the precision of the new ones. How often a row comes again by chance
        is estimated from how often that happened among the groups of the training.
        """
        from scipy.spatial import KDTree

        rows = np.flatnonzero(dataset.present)
        if not (len(rows) and self.values.size):
            return rows[:0]
        new = _values(dataset, rows, self.columns)
        step = _precision(new)
        known, first = np.unique(self.values / step, axis=0, return_index=True)
        distinct, places, n_groups = _distinct((self.values / step).round(), self.groups)
        queries, inverse = np.unique(new / step, axis=0, return_inverse=True)
        # Half a step is the error of rounding, and the rest allows for float32.
        nearest = KDTree(known).query(queries, p=np.inf, distance_upper_bound=0.55)[1]
        is_match = nearest < len(known)
        matched = places[first[nearest[is_match]]]
        if not _exceeds_chance(n_groups[np.unique(matched)], int((~is_match).sum()), n_groups):
            is_rare = _surprisal(distinct) >= np.log2(len(distinct) * len(queries) / CHANCE**2)
            # Columns that depend on each other make a row look rarer than it is.
            is_match[is_match] = is_rare[matched] & (n_groups[is_rare] == 1).all()
        return rows[is_match[inverse]]


def _exceeds_chance(matched: Ints, n_unmatched: int, n_groups: Ints) -> bool:
    """Whether new rows meet the unique training rows more often than chance allows.

    By Good and Turing, a new row is a unique training row or an unseen one in the ratio of the
    rows that two groups had to half of those that one had. Commoner rows say nothing either way.
    """
    from scipy.stats import fisher_exact

    observed = [(matched == 1).sum(), n_unmatched]
    expected = [(n_groups == 2).sum(), (n_groups == 1).sum() // 2]
    return bool(fisher_exact([observed, expected], alternative="greater").pvalue < CHANCE)


def _values(dataset: Dataset, rows: Ints, columns: Ints) -> Floats:
    return np.vstack([part[:, columns] for part in _in_parts(dataset, rows)])


def _in_parts(dataset: Dataset, rows: Ints) -> Iterator[Floats]:
    """With one spelling of zero and of NaN. A sequence counts as its mean."""
    for part in np.array_split(rows, 1 + len(rows) // ROWS_SAMPLED):  # images take much memory
        yield np.nan_to_num(dataset.table(part).astype(np.float32), nan=UNKNOWN) + np.float32(0)


def _varied_columns(dataset: Dataset, rows: Ints) -> Ints:
    """The columns with the most distinct values and, among those, the most evenly used ones."""
    values = dataset.table(rows[:: 1 + len(rows) // ROWS_SAMPLED])
    n_changes = (values != np.roll(values, len(values) // 2, axis=0)).sum(axis=0)
    return np.sort(np.lexsort([-n_changes, -_n_values(values)])[:MAX_COLUMNS])


def _n_values(values: Floats) -> Ints:
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


def _distinct(values: Floats, groups: Ints) -> tuple[Floats, Ints, Ints]:
    """The distinct rows, each row's place among them, and how many groups have each."""
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    owned = np.unique(np.column_stack([places, groups]), axis=0)[:, 0]
    return distinct, places, np.bincount(owned, minlength=len(distinct))


def _surprisal(distinct: Floats) -> Floats:
    """How unlikely each row is to come again, if its columns are independent."""
    bits = np.zeros(len(distinct))
    for column in distinct.T:
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        # A value that came once is as likely as Good and Turing estimate.
        once = min(1, (2 * (counts == 2).sum() + 1) / max(1, (counts == 1).sum()))
        bits -= np.log2(np.where(counts > 1, counts, once) / len(distinct))[places]
    is_filler = (distinct == distinct[:, :1]).all(axis=1)  # such as a tracker's row of zeros
    return np.where(is_filler, 0, bits)


def _precision(values: Floats) -> Floats:
    """The step to which each column may have been rounded when it was saved."""
    known = np.where(values == np.float32(UNKNOWN), 0, values).astype(float)
    step = np.full(known.shape[1], 10.0**-MAX_DECIMALS)
    for decimals in range(MAX_DECIMALS, -1, -1):
        fits = (known.round(decimals).astype(np.float32) == known).all(axis=0)
        step[fits] = 10.0**-decimals
    return np.maximum(step, abs(known).max(axis=0) * 10.0 ** (1 - SIGNIFICANT_DIGITS))


def _fingerprint(row: Floats) -> str:
    return hashlib.sha256(row.astype("<f4").tobytes()).digest()[:FINGERPRINT_BYTES].hex()


def _table_digest(dataset: Dataset, rows: Ints, labels: list[str]) -> str | None:
    if len(rows) < MIN_ROWS:
        return None
    values = (row for part in _in_parts(dataset, rows) for row in part)
    lines = [f"{_fingerprint(x)}{labels[row]}" for x, row in zip(values, rows, strict=True)]
    if len(set(lines)) < MIN_DISTINCT_ROWS:
        return None
    return hashlib.sha256("\n".join(sorted(lines)).encode()).digest()[:TABLE_BYTES].hex()
