"""Auditing features that the user supplied, for leaked labels and for duplicated rows."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from paretofuse.audit.findings import HOW_TO_ALLOW, Findings, equal_ids, holdout_units
from paretofuse.audit.leaks import leaking_columns
from paretofuse.corpus.spelling import fits_pattern
from paretofuse.corpus.tables import column_key
from paretofuse.errors import format_list
from paretofuse.features.datasets import mean_step
from paretofuse.inputs.corpus import Corpus
from paretofuse.values import Dataset, Floats, Ints

# With this many measured columns, rows are compared on those, to within their rounding.
MIN_MEASUREMENTS = 5
MIN_VALUES = 10  # of a measured column
TOLERANCE = 0.01  # of a column's deviation, as a root mean square
ISOLATION = 10  # how many times farther than a copy any other row lies
MIN_DIFFERENCES = 3  # in other tables, the columns in which a copy differs from any other row
MAX_CHANCE = 1e-3
PROJECTIONS = 8
MAX_SETS_EXAMINED = 50
MAX_COLUMNS_NAMED = 20
# Real corpora have a few equal rows, and those of few measurements have more.
MAX_COPIED, MAX_COPIED_OF_FEW_COLUMNS = 0.03, 0.25  # of the rows
MIN_COPIES_IN_A_GROUP = 3  # for the group to count as a copy, if they are half of it


def linked_sets(pairs: Sequence[tuple[int, int]] | Ints, n_items: int) -> list[Ints]:
    """Return the sets of two or more items that these pairs link."""
    links = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(n_items, n_items))
    owners = connected_components(graph, directed=False)[1]
    linked = np.flatnonzero(np.bincount(owners)[owners] > 1)
    return [linked[own] for own in pd.Series(linked).groupby(owners[linked]).indices.values()]


class EqualRows:
    """Finds the rows of (samples, columns) that are copies. NaN is an empty cell."""

    def __init__(self, values: Floats) -> None:
        table = pd.DataFrame(values)
        n_values = table.nunique()
        measured = n_values >= MIN_VALUES
        self.is_measured = measured.sum() >= MIN_MEASUREMENTS
        table = table.loc[:, measured if self.is_measured else n_values > 1]
        self._rows = ((table - table.mean()) / table.std()).fillna(0).to_numpy(np.float32)
        sets = linked_sets(self._pairs(table), len(values)) if table.size else []
        # A program may write a row of zeros for every clip on which it fails.
        self.sets = [rows for rows in sets if len(np.unique(values[rows[0]])) > 1]

    def beyond_chance(self, sets: list[Ints]) -> list[Ints]:
        """Keep the sets that chance does not explain. Of very many, a sample speaks for all."""
        examined = sets[:: max(1, len(sets) // MAX_SETS_EXAMINED)]
        test = self._is_isolated if self.is_measured else self._is_improbable
        copies = [rows for rows in examined if test(rows)]
        return sets if len(copies) > len(examined) / 2 else copies

    def _pairs(self, table: pd.DataFrame) -> Ints:
        """Link each row to the first that equals it, and to its nearest if that is very near."""
        codes = pd.util.hash_pandas_object(table, index=False).factorize()[0]
        firsts = np.unique(codes, return_index=True)[1]
        pairs = np.column_stack([np.arange(len(codes)), firsts[codes]])
        if not self.is_measured:
            return pairs
        axes = np.random.default_rng(0).normal(size=(table.shape[1], PROJECTIONS))
        points = self._rows[firsts] @ (axes / np.sqrt(axes.size)).astype(np.float32)
        nearest = KDTree(points).query(points, [2], distance_upper_bound=TOLERANCE)[1][:, 0]
        is_near = nearest < len(points)
        return np.vstack([pairs, np.column_stack([firsts[is_near], firsts[nearest[is_near]]])])

    def _is_isolated(self, rows: Ints) -> bool:
        distances = np.linalg.norm(self._rows - self._rows[rows[0]], axis=1)
        others = np.delete(distances, rows)
        return bool(len(others) and others.min() > ISOLATION * distances[rows].max())

    def _is_improbable(self, rows: Ints) -> bool:
        """Where chance makes rows equal, their values are common or other rows nearly match."""
        same = self._rows == self._rows[rows[0]]
        differences = np.delete((~same).sum(axis=1), rows)
        return bool(
            len(same) * same.mean(axis=0).prod() < MAX_CHANCE
            and differences.min(initial=same.shape[1]) >= MIN_DIFFERENCES
        )


class UserTable(NamedTuple):
    """A modality's features, with a row for each sample that has it."""

    modality: str
    where: str  # how a message names its file or files
    names: list[str]
    rows: Ints  # the samples' places in the corpus
    values: Floats

    @classmethod
    def of(cls, modality: str, where: str, dataset: Dataset) -> Self:
        """Make the table of a dataset, in which a sequence counts as its mean."""
        rows = np.flatnonzero(dataset.present)
        if dataset.offsets is None:
            return cls(modality, where, dataset.names, rows, dataset.values[rows])
        means = np.stack([mean_step(dataset.sequence(row)) for row in rows.tolist()])
        return cls(modality, where, dataset.names, rows, means)


def audit_columns(table: UserTable, corpus: Corpus, findings: Findings) -> None:
    """Refuse the label's own columns, and those that give the label away."""
    settings = corpus.settings
    labels = np.unique(corpus.labels, return_inverse=True)[1][table.rows]
    units = np.unique(corpus.units, return_inverse=True)[1][table.rows] if corpus.units else None
    scores = leaking_columns(table.values, labels, units)
    reasons = {table.names[c]: f"{score:.0%} UAR alone" for c, score in scores.items()}
    labelling = {*map(column_key, [settings.label, *settings.raters])}.intersection(table.names)
    reasons |= dict.fromkeys(sorted(labelling), "a label's own column")
    refuse_columns(table.modality, table.where, reasons, corpus, findings)


def refuse_columns(
    modality: str, where: str, reasons: dict[str, str], corpus: Corpus, findings: Findings
) -> None:
    """Refuse these columns, each for its reason, unless the experiment allows them."""
    patterns = [*map(column_key, corpus.settings.allow_columns)]
    allowed = [name for name in reasons if any(fits_pattern(name, each) for each in patterns)]
    if allowed:
        findings.notices.append(
            f"{modality} gives the label away in {format_list(allowed)}, which "
            "corpus.allow_columns allows. The score holds only where new samples have that too."
        )
    if refused := [name for name in reasons if name not in allowed]:
        named = format_list([f"{name} ({reasons[name]})" for name in refused], MAX_COLUMNS_NAMED)
        listed = json.dumps(refused[:MAX_COLUMNS_NAMED], ensure_ascii=False)
        findings.problems.append(
            f"{where}: the label is given away by the column {named}, which would flatter "
            f"the score. Add {listed} to modalities.{modality}.exclude or, if it is a real "
            f"measurement that new samples will have too, set corpus.allow_columns = {listed}."
        )


def audit_rows(table: UserTable, corpus: Corpus, findings: Findings) -> None:
    """Refuse rows that would be in both training and testing, if they are enough to matter."""
    what, units = holdout_units(corpus)
    equal = EqualRows(table.values)

    def flatters(rows: Ints) -> bool:
        """Rows that are shared among classes, such as a stimulus's, tell nothing of the label."""
        samples = table.rows[rows]
        is_one_class = len({corpus.labels[sample] for sample in samples}) == 1
        return is_one_class and len({units[sample] for sample in samples}) > 1

    copies = equal.beyond_chance([rows for rows in equal.sets if flatters(rows)])
    if not copies:
        return
    sets = [table.rows[rows].tolist() for rows in copies]
    copied = [sample for samples in sets for sample in samples]
    most = MAX_COPIED if equal.is_measured else MAX_COPIED_OF_FEW_COLUMNS
    whole = list(_mostly_among(copied, units))
    text = (
        f"{len(copied)} of {len(table.rows)} samples have the same features as one of "
        f"another {what}: {format_list([equal_ids(corpus, samples) for samples in sets])}."
    )
    if corpus.settings.allow_duplicates or not (whole or len(copied) > most * len(table.rows)):
        findings.notices.append(text)
        return
    mostly = f" That is most of {what} {format_list(whole)}." if whole else ""
    findings.problems.append(
        f"{table.where}: {text}{mostly} They would be in both training and testing, which would "
        f"flatter the score. Keep one of each, {HOW_TO_ALLOW}"
    )


def _mostly_among(samples: list[int], units: list[str]) -> Iterator[str]:
    sizes = Counter(units)
    for unit, count in sorted(Counter(units[sample] for sample in samples).items()):
        if count >= max(MIN_COPIES_IN_A_GROUP, sizes[unit] / 2):
            yield unit
