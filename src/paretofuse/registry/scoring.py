"""Scoring a finished model on another corpus, and comparing two models or their predictions."""

import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from paretofuse.corpus.spelling import spelling
from paretofuse.errors import InputError, format_list, suggest
from paretofuse.evaluation.scores import paired_difference
from paretofuse.experiment.loading import apply_overrides, parse
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.model.predictor import Model
from paretofuse.registry import listings
from paretofuse.registry.frozen_set import FrozenSet, ScoredPredictions
from paretofuse.registry.training import Training
from paretofuse.report.content import Table, interval, percent, upper_first
from paretofuse.report.folder import write_evaluation_files
from paretofuse.report.spreadsheet import to_csv
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.fingerprints import fingerprints, read_digests
from paretofuse.store.registry import Registry
from paretofuse.targets.classes.target import by_class
from paretofuse.targets.metrics import HIT_RATES, UAR

PAIRING_COLUMNS = ["group", "truth"]


def evaluate(
    model: Model,
    manifest: str,
    overrides: Iterable[str] = (),
    tables: Sequence[str] = (),
    folder: str | None = None,
    store: Store | None = None,
) -> tuple[ScoredPredictions, list[str]]:
    """Score a model on a labelled manifest. Return the scores, and notices for their reader.

    The overrides are keys of [corpus], and each table is [MODALITY=]PATH. If the model is published
    in the store, more is known about what it was trained on.
    """
    training = Training.of_model(model, store)
    if reason := model.target.refusals.get("evaluate"):
        raise InputError(reason)
    overridden = replace(training, corpus=_overridden(training.corpus, overrides))
    corpus = FrozenSet(
        manifest, overridden, lambda urls, _: read_digests([*filter(None, urls)]), tables, folder
    )
    _refuse_seen(corpus.files_in(training), manifest)
    if not {*map(spelling, corpus.labels)} & {*map(spelling, model.classes)}:
        raise InputError(
            f"{manifest} has none of the model's classes. {suggest('', model.classes)} "
            "Map its labels with --set corpus.classes.CLASS=LABEL."
        )
    inputs, datasets = corpus.features(model, training)
    _refuse_seen(corpus.rows_in(training, datasets), manifest, by_id=bool(training.rows))
    notes = []
    if named := corpus.groups_named_in(training):
        notes.append(
            f"Training had {format_list(named)} too. If they are the same people, the score is too "
            "high."
        )
    if training.lacks_private_data:
        notes.append(
            "A model's folder knows neither its speakers nor every copy of its training rows. "
            "To check for those too, name the store that it was trained in with --store."
        )
    if unknown := sorted(set(corpus.labels) - set(model.classes)):
        notes.append(
            f"The model has no class {format_list(unknown)}, so those samples count as errors."
        )
    return corpus.score(model, inputs, datasets), notes


def _overridden(settings: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """The [corpus] settings after the overrides, each of which must have an effect."""
    document = apply_overrides({"corpus": settings}, overrides)
    table = document.pop("corpus")
    table = table if isinstance(table, dict) else {"": table}
    if others := [*document, *(f"corpus.{key}" for key in table if key not in settings)]:
        allowed = [f"corpus.{key}" for key in settings]
        raise InputError(f"--set {others[0]}: only {format_list(allowed)} can change.")
    parsed = parse(CorpusSettings, table | {"manifest": ""}, "--set", ["corpus"])
    return parsed.model_dump(include=set(settings))


def _refuse_seen(seen: list[str], manifest: str, by_id: bool = False) -> None:
    if seen:
        older = " This older model knows rows by their ids, so give new samples new ids." * by_id
        raise InputError(
            f"The model was trained on {format_list(seen)}, which would flatter it. "
            f"Take them out of {manifest}.{older}"
        )


def write_evaluation(
    folder: str, model: Model, scored: ScoredPredictions, notes: list[str]
) -> None:
    """Write the predictions.csv and summary.json of an evaluation."""
    summary = {
        "evaluated": model.where,
        "unit": scored.unit,
        **model.target.fields(scored.scores),
        "by_class": by_class(scored.classes, scored.scores),
        "confusion": scored.scores["confusion"].tolist(),
        "notices": notes,
    }
    texts = {
        "predictions.csv": to_csv(scored.predictions),
        "summary.json": json.dumps(summary, indent=2, ensure_ascii=False),
    }
    write_evaluation_files(folder, {name: text.encode() for name, text in texts.items()})


def compare_predictions(first: str, second: str) -> tuple[str, Table]:
    """Compare two output folders, paired by group. Return a verdict and a table of scores."""
    one, other = _predictions(first), _predictions(second)
    if not one.index.equals(other.index) or not one[PAIRING_COLUMNS].equals(other[PAIRING_COLUMNS]):
        raise InputError(
            f"{first} and {second} differ in their samples, groups or labels, so they cannot be "
            "paired. Score both models on one manifest with `paretofuse evaluate`."
        )
    both = one.assign(second=other["predicted"])
    units = {_summary(files.locate(folder)).get("unit") for folder in (first, second)}
    if len(units) > 1:
        raise InputError(f"{first} and {second} differ in evaluation.unit. Make them alike.")
    both = both.drop_duplicates(PAIRING_COLUMNS) if units == {"group"} else both
    truth, classes = both["truth"].factorize(sort=True)
    answers = [classes.get_indexer(both[column]) for column in ("predicted", "second")]
    groups = both["group"].factorize(sort=True)[0] if both["group"].any() else None
    gains = {
        metric: paired_difference(truth, answers[0], answers[1], groups, metric)
        for metric in HIT_RATES.values()
    }
    rows = [
        [
            f"{upper_first(metric.label)} %",
            *(percent(float(metric.score(truth, each))) for each in answers),
            f"{100 * gain:+.1f}",
            interval(bounds),
        ]
        for metric, (gain, bounds) in gains.items()
    ]
    low, high = gains[UAR][1] or (-1, 1)
    over = f"{len(both)} samples" if groups is None else f"{groups.max() + 1} groups"
    verdict = (
        "the difference in UAR may be chance"
        if low <= 0 <= high
        else f"{second if low > 0 else first} has the better UAR"
    )
    header = ["", first, second, "Difference", "95% interval"]
    return f"Over {over}, {verdict}.", Table(header, rows)


def _predictions(folder: str) -> pd.DataFrame:
    url = f"{files.locate(folder)}/predictions.csv"
    with suppress(ValueError, KeyError):
        data = io.BytesIO(files.read_input(url, "file"))
        table = pd.read_csv(data, dtype=str, keep_default_na=False, index_col="id")
        if table.index.is_unique:
            return table[[*PAIRING_COLUMNS, "predicted"]].sort_index()
    raise InputError(
        f"{url} does not hold one label a sample. Name the output of `run` or `evaluate`."
    )


def _summary(folder: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(files.read(f"{folder}/summary.json")))
    return {}


def compare_models(
    registry: Registry, first: str, second: str, on: str | None
) -> tuple[Table, Table]:
    """Compare two published models, also on the frozen set `on` if one is given.

    Return a table of their scores, and one of what changed between them.
    """
    versions = [registry.resolve(reference) for reference in (first, second)]
    models = [Model.published(version) for version in versions]
    titles = ["Method", "Scored on", *listings.SCORES]
    columns = [
        [model.card["method"], model.card["protocol"], *listings.scores(version)]
        for model, version in zip(models, versions, strict=True)
    ]
    if on:
        trainings = [Training.of_model(model, registry.store) for model in models]
        frozen = FrozenSet(on, trainings[1], partial(fingerprints, registry.store))
        metrics = models[1].target.metrics
        titles += [f"{upper_first(m.label)} % on {len(frozen)} frozen samples" for m in metrics]
        for model, training, column in zip(models, trainings, columns, strict=True):
            scores = frozen.score_if_unseen(model, training).scores
            column += [percent(scores[metric.name]) for metric in metrics]
    rows = [list(row) for row in zip(titles, *columns, strict=True)]
    return Table(["", *map(str, versions)], rows, left=3), listings.between(*versions)
