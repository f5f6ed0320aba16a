"""Bundling the final fold into a deployable model, and describing what it relies on."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ExtractorSettings
from paretofuse.features.tables.settings import TableSettings
from paretofuse.model.inference import decide, long_enough, mask_short_sequences
from paretofuse.pipeline.fusion import PlannedEnsemble, timing_of
from paretofuse.pipeline.layout import Layout
from paretofuse.store import files
from paretofuse.targets.base import Target, evenly_spaced
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import (
    Bundle,
    Dataset,
    FitResult,
    Floats,
    Fold,
    Front,
    Grouping,
    Ints,
    Modality,
    Samples,
    Timing,
)

MAX_COLUMNS_TRIED = 20
MAX_SAMPLES, MAX_SEQUENCES = 100, 30  # on which the model is asked about each column
MAX_SAMPLES_SCREENED = 2000
BYTES_AT_ONCE = 32 << 20


def bundle_model(
    samples: Samples,
    datasets: dict[str, Dataset],
    members: dict[str, FitResult],
    fusion: FitResult,
    selection: Front | None,
    modalities: dict[str, dict[str, Any]],
    inputs: dict[str, list[str]],
    timing: dict[str, Any],
    grouping: dict[str, Any] | None,
) -> Bundle:
    """Gather all that prediction needs into one value.

    A member that was not selected is left out, with any modality that only it reads.
    """
    kept = list(compress(members, selection.chosen) if selection else members)
    read = [name for name in datasets if any(name in inputs[member] for member in kept)]
    return Bundle(
        samples.classes,
        {name: Modality(modalities[name], datasets[name].names) for name in read},
        {name: inputs[name] for name in kept},
        {name: members[name].model for name in kept},
        fusion.model,
        Timing(**timing),
        fusion.detector,
        Grouping(**grouping) if grouping else None,
        samples.target,
    )


def absent_rows(datasets: dict[str, Dataset], shortest: dict[str, int]) -> dict[str, Ints]:
    """Return the samples that lack each modality, or have too few steps for every member."""
    return {
        name: np.flatnonzero(~long_enough(dataset, shortest.get(name, 1)).present)
        for name, dataset in datasets.items()
    }


def short_rows(datasets: list[Dataset], shortest: int) -> Ints:
    """Return the samples that have one of a member's sequences, but too few steps of it."""
    lost = [each.present & ~long_enough(each, shortest).present for each in datasets]
    return np.flatnonzero(np.any(lost, axis=0))


def plan_bundle(final: PlannedEnsemble) -> Ref[Bundle]:
    """Plan the deployable model, from the ensemble of the final fold."""
    experiment, layout = final.experiment, final.layout
    uses = {"normalised": experiment.corpus.normalise, "pooled": layout.unit == "group"}
    bundled = delayed(bundle_model)(
        samples=value_of(layout.samples),
        datasets=value_of(layout.datasets),
        members=value_of({member.name: member.fitted for member in final.members}),
        fusion=value_of(final.fused()),
        selection=value_of(final.selection),
        modalities={name: _portable(own.settings) for name, own in layout.data.modalities.items()},
        inputs={name: member.inputs for name, member in experiment.ensemble.items()},
        timing=timing_of(experiment.fusion),
        grouping={"column": experiment.corpus.group, **uses} if any(uses.values()) else None,
    )
    return layout.graph.add(bundled, "Bundle the model", Phase.FUSE)


def plan_absent(layout: Layout, experiment: Experiment) -> Ref[dict[str, Ints]]:
    """Plan the listing of the samples that lack each modality."""
    members, fewest = experiment.ensemble.values(), layout.target.fewest_steps
    shortest = {
        name: fewest(min(member.shortest for member in members if name in member.inputs))
        for name in experiment.used
    }
    count = delayed(absent_rows)(datasets=value_of(layout.datasets), shortest=shortest)
    return layout.graph.add(count, "Count modalities", Phase.SCORE)


def plan_too_short(layout: Layout, experiment: Experiment) -> dict[str, Ref[Ints]]:
    """Plan the listing of the samples that are too short, for each member that needs steps."""
    planned = {}
    for name, member in experiment.ensemble.items():
        if layout.target.fewest_steps(member.shortest) > 1:
            datasets = value_of([layout.datasets[modality] for modality in member.inputs])
            count = delayed(short_rows)(datasets=datasets, shortest=member.shortest)
            planned[name] = layout.graph.add(count, "Count modalities", Phase.SCORE)
    return planned


def _portable(modality: ExtractorSettings) -> dict[str, Any]:
    """Return a modality's settings with a table's path cut to its file name."""
    table = modality.model_dump(mode="json")
    if isinstance(modality, TableSettings):
        table["path"] = files.file_name(modality.path.replace("\\", "/"))
    return table


def member_weights(
    members: dict[str, dict[str, FitResult]],
    fusions: dict[str, FitResult],
    selections: dict[str, Front | None],
    target: str,
) -> dict[str, dict[str, float]]:
    """Return each member's share of the fusion weight, for each fold whose rule has weights."""
    shares = {}
    for fold, ensemble in members.items():
        if (weights := _weights(fusions[fold], TARGETS[target])) is None:
            continue
        front = selections[fold]
        kept = list(compress(ensemble, front.chosen) if front else ensemble)
        owners = np.repeat(kept, [ensemble[name].model.n_profiles for name in kept])
        shares[fold] = {m: float(weights[owners == m].sum() / weights.sum()) for m in ensemble}
    return shares


def _weights(fusion: FitResult, target: Target) -> Floats | None:
    """Return a fuser's weight for each classifier, of which a member may have several."""
    if fusion.model.name == "weighted":
        state = fusion.model.state
        return state["weights_"][state["subsets_"].all(axis=1)][0]
    return target.tuned_weights(fusion)


def plan_weights(
    experiment: Experiment, ensembles: list[PlannedEnsemble]
) -> Ref[dict[str, dict[str, float]]] | None:
    """Plan the reading of the members' fusion weights, if the rule has any."""
    if experiment.fusion.rule != "weighted" and not TARGETS[experiment.target].is_tuned:
        return None
    by_fold = {ensemble.fold.name: ensemble for ensemble in ensembles}
    weights = delayed(member_weights)(
        members=value_of({f: {m.name: m.fitted for m in e.members} for f, e in by_fold.items()}),
        fusions=value_of({fold: ensemble.fused() for fold, ensemble in by_fold.items()}),
        selections=value_of({fold: ensemble.selection for fold, ensemble in by_fold.items()}),
        target=experiment.target,
    )
    return ensembles[0].layout.graph.add(weights, "Read the members' weights", Phase.SCORE)


def rank_columns(model: Bundle, fold: Fold, datasets: dict[str, Dataset]) -> dict[str, Any]:
    """Return the names of each modality's columns in use, and the most influential of all.

    A column's influence is the share of the predicted probability that moves to other classes
    when that column is shuffled among training samples. To bound the cost, only the columns that
    differ most between the classes are tried.
    """
    datasets = mask_short_sequences(model, {name: datasets[name] for name in model.modalities})
    used = {name: _columns_read(model, name) for name in datasets}
    screened = evenly_spaced(fold.outer.train, MAX_SAMPLES_SCREENED)
    candidates = [
        (-contrast, name, int(column))
        for name, columns in used.items()
        if len(columns)
        for column, contrast in zip(
            columns, _contrasts(datasets[name], screened, fold.labels)[columns], strict=True
        )
    ]
    tried = [(name, column) for _, name, column in sorted(candidates)[:MAX_COLUMNS_TRIED]]
    is_slow = any(d.offsets is not None or d.values.ndim > 2 for d in datasets.values())
    rows = TARGETS[fold.target].typical_rows(fold, MAX_SEQUENCES if is_slow else MAX_SAMPLES)
    asked = {name: _take(dataset, rows) for name, dataset in datasets.items()}
    # Asking a model has a fixed cost, so as many columns as memory allows are tried at once.
    size = max(1, BYTES_AT_ONCE // max(1, sum(each.values.nbytes for each in asked.values())))
    trials = [None, *tried]
    batches = (trials[start : start + size] for start in range(0, len(trials), size))
    before, *after = np.concatenate([_predict_shuffled(model, asked, batch) for batch in batches])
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


def _predict_shuffled(
    model: Bundle, datasets: dict[str, Dataset], trials: Sequence[tuple[str, int] | None]
) -> Floats:
    """Return (trials, samples, classes), with one modality's column shuffled in each trial."""
    n_samples = len(next(iter(datasets.values())).present)
    repeated = np.tile(np.arange(n_samples), len(trials))
    copies = {name: _take(dataset, repeated) for name, dataset in datasets.items()}
    for number, trial in enumerate(trials):
        if trial:
            name, column = trial
            data = datasets[name]
            known = data.present if data.offsets is None else np.repeat(data.present, data.lengths)
            places = np.flatnonzero(known)
            shuffled = np.random.default_rng(0).permutation(data.values[places, column])
            copies[name].values[number * len(data.values) + places, column] = shuffled
    proba = decide(model, copies, np.arange(len(repeated))).proba[0]
    return proba.reshape(len(trials), n_samples, -1)


def _columns_read(model: Bundle, modality: str) -> Ints:
    """Return the columns of a modality that some member reads.

    A member that selects among components reads every column. Images have no columns.
    """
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
    """Plan the ranking of the final model's columns by permutation importance."""
    ranking = delayed(rank_columns)(
        model=value_of(model), fold=value_of(layout.final.ref), datasets=value_of(layout.inputs)
    )
    return layout.graph.add(ranking, "Rank the columns", Phase.SCORE, seconds=0.3)
