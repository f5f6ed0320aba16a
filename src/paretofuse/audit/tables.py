"""What is refused in a modality whose columns the user supplied, whichever files hold them."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from paretofuse.audit.duplicates import HOW_TO_ALLOW, equated, held_apart
from paretofuse.audit.equal_rows import EqualRows
from paretofuse.audit.findings import Findings
from paretofuse.audit.leaks import leaking_columns
from paretofuse.corpus.spelling import fits_pattern
from paretofuse.corpus.tables import column_key
from paretofuse.errors import format_list
from paretofuse.features.datasets import mean_step
from paretofuse.inputs.corpus import Corpus
from paretofuse.values import Dataset, Floats, Ints

MOST_COLUMNS_NAMED = 20
# Real corpora have a few equal rows, and those of few measurements have more.
MOST_COPIED, MOST_COPIED_OF_FEW_COLUMNS = 0.03, 0.25  # of the rows
FEWEST_COPIES_IN_A_GROUP = 3  # for the group to count as a copy, if they are half of it


class UserTable(NamedTuple):
    """One row for each sample that has the modality. A sequence counts as its mean."""

    modality: str
    where: str  # how a message names its file or files
    names: list[str]
    rows: Ints  # the samples' places in the corpus
    values: Floats

    @classmethod
    def of(cls, modality: str, where: str, dataset: Dataset) -> Self:
        rows = np.flatnonzero(dataset.present)
        if dataset.offsets is None:
            return cls(modality, where, dataset.names, rows, dataset.values[rows])
        means = np.stack([mean_step(dataset.sequence(row)) for row in rows.tolist()])
        return cls(modality, where, dataset.names, rows, means)


def audit_columns(table: UserTable, corpus: Corpus, found: Findings) -> None:
    """Refuse the label's own columns, and those that give the label away."""
    settings = corpus.settings
    labels = np.unique(corpus.labels, return_inverse=True)[1][table.rows]
    units = np.unique(corpus.units, return_inverse=True)[1][table.rows] if corpus.units else None
    scores = leaking_columns(table.values, labels, units)
    reasons = {table.names[c]: f"{score:.0%} UAR alone" for c, score in scores.items()}
    labelling = {*map(column_key, [settings.label, *settings.raters])}.intersection(table.names)
    reasons |= dict.fromkeys(sorted(labelling), "a label's own column")
    refuse_columns(table.modality, table.where, reasons, corpus, found)


def refuse_columns(
    modality: str, where: str, reasons: dict[str, str], corpus: Corpus, found: Findings
) -> None:
    """Refuse these columns, each for its reason, unless the experiment allows them."""
    patterns = [*map(column_key, corpus.settings.allow_columns)]
    allowed = [name for name in reasons if any(fits_pattern(name, each) for each in patterns)]
    if allowed:
        found.notices.append(
            f"{modality} gives the label away in {format_list(allowed)}, which "
            "corpus.allow_columns allows. The score holds only where new samples have that too."
        )
    if refused := [name for name in reasons if name not in allowed]:
        named = format_list([f"{name} ({reasons[name]})" for name in refused], MOST_COLUMNS_NAMED)
        listed = json.dumps(refused[:MOST_COLUMNS_NAMED], ensure_ascii=False)
        found.problems.append(
            f"{where}: the label is given away by the column {named}, which would flatter "
            f"the score. Add {listed} to modalities.{modality}.exclude or, if it is a real "
            f"measurement that new samples will have too, set corpus.allow_columns = {listed}."
        )


def audit_rows(table: UserTable, corpus: Corpus, found: Findings) -> None:
    """Refuse rows that would be in both training and testing, if they are enough to matter."""
    what, units = held_apart(corpus)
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
    most = MOST_COPIED if equal.is_measured else MOST_COPIED_OF_FEW_COLUMNS
    whole = list(_mostly_among(copied, units))
    text = (
        f"{len(copied)} of {len(table.rows)} samples have the same features as one of "
        f"another {what}: {format_list([equated(corpus, samples) for samples in sets])}."
    )
    if corpus.settings.allow_duplicates or not (whole or len(copied) > most * len(table.rows)):
        found.notices.append(text)
        return
    mostly = f" That is most of {what} {format_list(whole)}." if whole else ""
    found.problems.append(
        f"{table.where}: {text}{mostly} They would be in both training and testing, which would "
        f"flatter the score. Keep one of each, {HOW_TO_ALLOW}"
    )


def _mostly_among(samples: list[int], units: list[str]) -> Iterator[str]:
    sizes = Counter(units)
    for unit, count in sorted(Counter(units[sample] for sample in samples).items()):
        if count >= max(FEWEST_COPIES_IN_A_GROUP, sizes[unit] / 2):
            yield unit
