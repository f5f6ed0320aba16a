"""The stage that says which columns the final model reads, and which of them sway it most."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.model.inference import as_read, decide
from paretofuse.pipeline.layout import Layout
from paretofuse.targets.base import evenly_spaced
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Bundle, Dataset, Floats, Fold, Ints

MOST_COLUMNS_TRIED = 20
MOST_SAMPLES, MOST_SEQUENCES = 100, 30  # on which the model is asked about each column
MOST_SAMPLES_SCREENED = 2000
BYTES_AT_ONCE = 32 << 20


def rank_columns(model: Bundle, fold: Fold, datasets: dict[str, Dataset]) -> dict[str, Any]:
    """Return the names of each modality's columns in use, and the most influential of all.

    A column's influence is the share of the predicted probability that moves to other classes
    when that column is shuffled among training samples. To bound the cost, only the columns that
    differ most between the classes are tried.
    """
    datasets = as_read(model, {name: datasets[name] for name in model.modalities})
    used = {name: _columns_read(model, name) for name in datasets}
    screened = evenly_spaced(fold.outer.train, MOST_SAMPLES_SCREENED)
    candidates = [
        (-contrast, name, int(column))
        for name, columns in used.items()
        if len(columns)
        for column, contrast in zip(
            columns, _contrasts(datasets[name], screened, fold.labels)[columns], strict=True
        )
    ]
    tried = [(name, column) for _, name, column in sorted(candidates)[:MOST_COLUMNS_TRIED]]
    is_slow = any(d.offsets is not None or d.values.ndim > 2 for d in datasets.values())
    rows = TARGETS[fold.target].typical_rows(fold, MOST_SEQUENCES if is_slow else MOST_SAMPLES)
    asked = {name: _take(dataset, rows) for name, dataset in datasets.items()}
    # Asking a model has a fixed cost, so as many columns as memory allows are tried at once.
    size = max(1, BYTES_AT_ONCE // max(1, sum(each.values.nbytes for each in asked.values())))
    trials = [None, *tried]
    batches = (trials[start : start + size] for start in range(0, len(trials), size))
    before, *after = np.concatenate([_answers(model, asked, batch) for batch in batches])
    influential = [
        {
            "modality": name,
            "column": datasets[name].names[column],
            "influence": round(float(np.nansum(np.abs(proba - before))) / 2 / len(rows), 4),
        }
        for (name, column), proba in zip(tried, after, strict=True)
    ]
    influential.sort(key=itemgetter("influence"), reverse=True)
    names = {name: [datasets[name].names[c] for c in own] for name, own in used.items()}
    return {"used": names, "influential": influential}


def _answers(
    model: Bundle, datasets: dict[str, Dataset], trials: Sequence[tuple[str, int] | None]
) -> Floats:
    """Return (trials, samples, classes), with one modality's column shuffled in each trial."""
    n_samples = len(next(iter(datasets.values())).present)
    repeated = np.tile(np.arange(n_samples), len(trials))
    copies = {name: _take(dataset, repeated) for name, dataset in datasets.items()}
    for number, trial in enumerate(trials):
        if trial:
            name, column = trial
            own = datasets[name]
            places = np.flatnonzero(
                own.present if own.offsets is None else np.repeat(own.present, own.lengths)
            )
            shuffled = np.random.default_rng(0).permutation(own.values[places, column])
            copies[name].values[number * len(own.values) + places, column] = shuffled
    proba = decide(model, copies, np.arange(len(repeated))).proba[0]
    return proba.reshape(len(trials), n_samples, -1)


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


def _take(dataset: Dataset, rows: Ints) -> Dataset:
    """Copy these samples into a dataset of their own."""
    places, offsets = rows, None
    if dataset.offsets is not None:
        places = np.concatenate([np.arange(*dataset.offsets[row : row + 2]) for row in rows])
        offsets = np.cumsum([0, *dataset.lengths[rows]])
    times = None if dataset.times is None else dataset.times[places]
    return Dataset(dataset.values[places], dataset.present[rows], dataset.names, offsets, times)


def plan_column_ranking(layout: Layout, model: Ref[Bundle]) -> Ref[dict[str, Any]]:
    ranking = delayed(rank_columns)(
        model=value_of(model), fold=value_of(layout.final.ref), datasets=value_of(layout.inputs)
    )
    return layout.graph.add(ranking, "Rank the columns", Phase.SCORE, seconds=0.3)
