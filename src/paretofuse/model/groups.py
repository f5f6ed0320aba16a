"""Treating the samples of one speaker or patient together, in training and prediction alike."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from paretofuse.corpus.spelling import name_parts, spelling_problems
from paretofuse.errors import InputError, Problems, format_list
from paretofuse.values import Dataset, Grouping, Ints, Samples

MIN_GROUP_SIZE = 5  # of a group; with fewer, its mean says more about the labels than the speaker


def group_codes(ids: list[str], named: dict[str, str], grouping: Grouping) -> Ints:
    """Number the groups of new samples. `named` has the group of each id that has one."""
    column = grouping.column
    Problems(spelling_problems(column, list(named.values()), name_parts)).raise_any()
    unnamed = [sample for sample in ids if sample not in named]
    advice = f"Give it a manifest with the column {column}."
    if unnamed and grouping.normalised:
        raise InputError(
            f"This model normalises each {column}, but has none for {format_list(unnamed)}. "
            f"{advice}"
        )
    if unnamed:
        text = (
            f"{format_list(unnamed)} is decided alone, but the model's "
            f"score is for a whole {column}."
        )
        warnings.warn(f"{text} {advice}", stacklevel=5)
    # A name is never empty, so no id can pass for one.
    keys = pd.Series([(named.get(sample, ""), "" if sample in named else sample) for sample in ids])
    sizes = keys.value_counts()
    if grouping.normalised and (small := [name for name, _ in sizes.index[sizes < MIN_GROUP_SIZE]]):
        raise InputError(
            f"{format_list(small)} has under {MIN_GROUP_SIZE} samples to normalise by. Add some."
        )
    return keys.factorize()[0]


def normalise(samples: Samples, dataset: Dataset) -> Dataset:
    """Standardise a training corpus's features within each of its groups."""
    assert samples.groups is not None
    return standardise_by_group(dataset, samples.groups)


def standardise_by_group(dataset: Dataset, groups: Ints) -> Dataset:
    """Give each feature a mean of 0 and a deviation of 1 in each group. Images are unchanged."""
    if dataset.values.ndim != 2:
        return dataset
    owners = np.where(dataset.present, groups, -1)
    owners = owners if dataset.offsets is None else np.repeat(owners, dataset.lengths)
    values = dataset.values.astype(np.float32)
    order = np.argsort(owners, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        with warnings.catch_warnings(action="ignore"):  # a feature that a group lacks stays NaN
            mean = np.nanmean(values[rows], axis=0, dtype=float)
            deviation = np.nanstd(values[rows], axis=0, dtype=float)
        values[rows] = (values[rows] - mean) / np.where(deviation > 0, deviation, 1)
    return replace(dataset, values=values)
