"""Sharing a training set between the members and their fuser, with a chosen overlap."""

import numpy as np

from paretofuse.values import Ints, Split


def with_overlap(
    split: Split, labels: Ints, groups: Ints | None, overlap: float, seed: int
) -> Split:
    """The members' rows become `train`, and the fuser's `lesson`. Both hold whole groups.

    Where each group has one label, as an animal has, each class is shared out by itself.
    """
    rows, rng = split.train, np.random.default_rng(seed)
    units = rows if groups is None else groups[rows]
    names, classes = np.unique([units, labels[rows]], axis=1)
    by_class = len(np.unique(names)) == len(names)
    strata = [names[classes == c] for c in np.unique(classes)] if by_class else [np.unique(names)]
    shares = [share_out(rng.permutation(stratum), overlap) for stratum in strata]
    members, fuser = (rows[np.isin(units, np.concatenate(s))] for s in zip(*shares, strict=True))
    return Split(members, split.test, fuser)


def share_out(units: Ints, overlap: float) -> tuple[Ints, Ints]:
    """Two sets of one size, as large as this overlap allows. A lone unit is in both."""
    if len(units) == 1:
        return units, units
    size = int(len(units) / (2 - overlap) + 1e-9)
    start = size - round(overlap * size)
    return units[:size], units[start : start + size]


def achieved_overlap(split: Split, groups: Ints | None) -> float:
    """The share of the members' groups that the fuser learns from as well."""
    assert split.lesson is not None
    units = [rows if groups is None else groups[rows] for rows in (split.train, split.lesson)]
    return float(np.isin(np.unique(units[0]), units[1]).mean())
