"""Splitting samples by their groups: into folds, and between the members and their fuser."""

import warnings

import numpy as np

from paretofuse.values import Ints, Split


def partition(labels: Ints, groups: Ints | None, n_parts: int, repeat: int = 0) -> Ints:
    """Assign each sample to a part, keeping groups whole and spreading the classes evenly.

    No part is empty. It takes no seed, so that experiments which differ in anything else share
    their folds. Each further `repeat` shuffles them anew.
    """
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    if n_parts > units.max():
        return units
    parts = np.zeros(len(labels), int)
    if np.bincount(labels).max() >= n_parts:
        # Imported here, since planning loads this module and scikit-learn takes a second.
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        splitter = (
            StratifiedKFold(n_parts, shuffle=True, random_state=repeat)
            if groups is None
            else StratifiedGroupKFold(n_parts, shuffle=repeat > 0, random_state=repeat or None)
        )
        with warnings.catch_warnings(action="ignore"):  # a rare class cannot be in every part
            for number, (_, test) in enumerate(splitter.split(labels, labels, groups)):
                parts[test] = number
    # Stratifying can leave a part empty when groups or classes are few.
    if len(np.unique(parts)) == n_parts:
        return parts
    shuffled = np.random.default_rng(repeat).permutation(units.max() + 1)[units]
    return (shuffled if repeat else units) % n_parts


def inner_splits(
    rows: Ints, labels: Ints, groups: Ints | None, n_splits: int, repeat: int = 0
) -> list[Split]:
    """Return up to `n_splits` splits that test each row once, or none for a single group."""
    parts = partition(labels[rows], None if groups is None else groups[rows], n_splits, repeat)
    if not parts.any():
        return []
    return [Split(rows[parts != part], rows[parts == part]) for part in range(parts.max() + 1)]


def with_overlap(
    split: Split, labels: Ints, groups: Ints | None, overlap: float, seed: int
) -> Split:
    """Divide a split's training rows between the members and the fuser, by whole groups.

    Where each group has one label, as a patient has, each class is divided separately.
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
    """Return two sets of equal size, as large as this overlap allows. A lone unit is in both."""
    if len(units) == 1:
        return units, units
    size = int(len(units) / (2 - overlap) + 1e-9)
    start = size - round(overlap * size)
    return units[:size], units[start : start + size]


def achieved_overlap(split: Split, groups: Ints | None) -> float:
    """Return the share of the members' groups that the fuser learns from as well."""
    assert split.fuser_train is not None
    units = [rows if groups is None else groups[rows] for rows in (split.train, split.fuser_train)]
    return float(np.isin(np.unique(units[0]), units[1]).mean())
