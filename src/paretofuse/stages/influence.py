"""The stage that says which columns the final model reads, and which of them sway it most."""

from dataclasses import replace
from typing import Any

import numpy as np

from paretofuse.model.member import as_read, decide
from paretofuse.values import Bundle, Dataset, Floats, Fold, Ints

MOST_COLUMNS_TRIED = 20
MOST_SAMPLES, MOST_SEQUENCES = 100, 30  # on which the model is asked about each column
STRETCHES, FRAMES_IN_A_STRETCH = 10, 100  # the same, for event detection
MOST_SAMPLES_SCREENED = 2000


def rank_columns(model: Bundle, fold: Fold, datasets: dict[str, Dataset]) -> dict[str, Any]:
    """Return the names of each modality's columns in use, and the most influential of all.

    A column's influence is the share of the predicted probability that moves to other classes
    when that column is shuffled among training samples. To bound the cost, only the columns that
    differ most between the classes are tried.
    """
    datasets = as_read(model, {name: datasets[name] for name in model.modalities})
    used = {name: _columns_read(model, name) for name in datasets}
    screened = _spaced(fold.outer.train, MOST_SAMPLES_SCREENED)
    candidates = [
        (-contrast, name, int(column))
        for name, columns in used.items()
        if len(columns)
        for column, contrast in zip(
            columns, _contrasts(datasets[name], screened, fold.labels)[columns], strict=True
        )
    ]
    tried = sorted(candidates)[:MOST_COLUMNS_TRIED]
    rows, influential = _rows_to_ask(fold, datasets), []
    before = decide(model, datasets, rows).proba[0]
    for name in dict.fromkeys(name for _, name, _ in tried):
        dataset, places = datasets[name], _places(datasets[name], rows)
        shuffled = replace(dataset, values=dataset.values.copy())
        others = np.random.default_rng(0).permutation(places)
        for column in (column for _, own, column in tried if own == name):
            shuffled.values[places, column] = dataset.values[others, column]
            after = decide(model, datasets | {name: shuffled}, rows).proba[0]
            shuffled.values[places, column] = dataset.values[places, column]
            moved = round(float(np.nansum(np.abs(after - before))) / 2 / len(rows), 4)
            influential.append(
                {"modality": name, "column": dataset.names[column], "influence": moved}
            )
    return {
        "used": {name: [datasets[name].names[c] for c in own] for name, own in used.items()},
        "influential": sorted(influential, key=lambda each: -each["influence"]),
    }


def _columns_read(model: Bundle, modality: str) -> Ints:
    """A member that chooses among components reads every column. Images have no columns."""
    read = np.zeros(len(model.modalities[modality].names), bool)
    for name, member in model.members.items():
        if modality not in model.inputs[name] or not len(read):
            continue
        place = model.inputs[name].index(modality)
        if member.columns is None or member.reducers[place].reduces:
            return np.arange(len(read))
        own = member.columns - sum(reducer.width for reducer in member.reducers[:place])
        read[own[(own >= 0) & (own < len(read))]] = True
    return np.flatnonzero(read)


def _contrasts(dataset: Dataset, rows: Ints, labels: Ints) -> Floats:
    """Return the share of each column's variance that lies between the classes."""
    if not len(rows := rows[dataset.present[rows]]):
        return np.zeros(len(dataset.names))
    x = np.ma.masked_invalid(dataset.table(rows)).astype(float)
    centred, own = (x - x.mean(axis=0)).filled(0), labels[rows]
    between = sum(centred[own == c].sum(axis=0) ** 2 / np.sum(own == c) for c in np.unique(own))
    return between / np.maximum((centred**2).sum(axis=0), np.finfo(float).tiny)


def _rows_to_ask(fold: Fold, datasets: dict[str, Dataset]) -> Ints:
    train = fold.outer.train
    if fold.times is not None:  # a frame is judged with its neighbours
        starts = _spaced(np.arange(len(train)), STRETCHES)
        places = np.unique(starts[:, None] + np.arange(FRAMES_IN_A_STRETCH))
        return train[places[places < len(train)]]
    is_slow = any(d.offsets is not None or d.values.ndim > 2 for d in datasets.values())
    return _spaced(train, MOST_SEQUENCES if is_slow else MOST_SAMPLES, fold.labels)


def _spaced(rows: Ints, most: int, labels: Ints | None = None) -> Ints:
    """Take evenly spaced rows, or with labels as many of each class as it has in proportion."""
    rows = rows if labels is None else rows[np.argsort(labels[rows], kind="stable")]
    count = min(most, len(rows))
    return np.sort(rows[np.arange(count) * len(rows) // count])


def _places(dataset: Dataset, rows: Ints) -> Ints:
    """Return where these samples' values lie: their rows, or all of their steps."""
    rows = rows[dataset.present[rows]]
    if dataset.offsets is None:
        return rows
    return np.flatnonzero(
        np.repeat(np.isin(np.arange(len(dataset.present)), rows), dataset.lengths)
    )
