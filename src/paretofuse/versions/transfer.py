"""Scoring a finished model on another corpus, and comparing two sets of predictions."""

import io
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from paretofuse.errors import InputError, some, suggest
from paretofuse.evaluation.scores import METRICS, paired_difference, score
from paretofuse.experiment.loading import apply_overrides, parse
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.model.predictor import Model
from paretofuse.report.content import Table, interval, percent
from paretofuse.report.fields import by_class, fields
from paretofuse.report.spreadsheet import to_csv
from paretofuse.store import files
from paretofuse.store.fingerprints import read_digests
from paretofuse.versions.frozen import FrozenSet, Scored
from paretofuse.versions.training import Training

ASKED = ["group", "truth"]


def evaluate(model: Model, manifest: str, overrides: Iterable[str]) -> tuple[Scored, list[str]]:
    """The scores, and what a reader should be told. The overrides are keys of [corpus]."""
    training = Training.behind(model)
    if training.detects_events:
        raise InputError("A detector is scored in a run. Name the test set in corpus.split.")
    document = apply_overrides({"corpus": training.corpus}, overrides)
    if others := sorted(document.keys() - {"corpus"}):
        raise InputError(
            f"--set {others[0]}: only keys of corpus can change, such as corpus.label."
        )
    table = document["corpus"] | {"manifest": manifest}
    settings = parse(CorpusSettings, table, "--set", ["corpus"]).model_dump(
        include=set(training.corpus)
    )
    corpus = FrozenSet(
        manifest,
        replace(training, corpus=settings),
        lambda urls, _: read_digests([*filter(None, urls)]),
    )
    if seen := corpus.samples_in(training):
        raise InputError(
            f"The model was trained on {some(seen)}, which would flatter it. "
            f"Take them out of {manifest}."
        )
    if not set(corpus.labels) & set(model.classes):
        raise InputError(
            f"{manifest} has none of the model's classes. {suggest('', model.classes)} "
            "Map its labels with --set corpus.classes.CLASS=LABEL."
        )
    notes = []
    if named := corpus.groups_named_in(training):
        notes.append(
            f"Training had {some(named)} too. If they are the same people, the score is too high."
        )
    if unknown := sorted(set(corpus.labels) - set(model.classes)):
        notes.append(f"The model has no class {some(unknown)}, so those samples count as errors.")
    return corpus.score(model, whole=False), notes


def write_evaluation(folder: str, model: Model, scored: Scored, notes: list[str]) -> None:
    if files.names_in(folder) and "evaluated" not in _summary(folder):
        raise InputError(f"{folder} holds other files, which might be lost. Name another folder.")
    pooled = model.bundle.grouping and model.bundle.grouping.pooled
    summary = {
        "evaluated": model.where,
        "unit": "group" if pooled else "sample",
        **fields(scored.scores),
        "by_class": by_class(scored.classes, scored.scores),
        "confusion": scored.scores["confusion"].tolist(),
        "notices": notes,
    }
    files.write(
        f"{folder}/summary.json", json.dumps(summary, indent=2, ensure_ascii=False).encode()
    )
    files.write(f"{folder}/predictions.csv", to_csv(scored.predictions).encode())


def compare(first: str, second: str) -> tuple[str, Table]:
    """A verdict on two output folders, and their scores with the paired difference."""
    one, other = _predictions(first), _predictions(second)
    if not one.index.equals(other.index) or not one[ASKED].equals(other[ASKED]):
        raise InputError(
            f"{first} and {second} differ in their samples, groups or labels, so they cannot be "
            "paired. Score both models on one manifest with `paretofuse evaluate`."
        )
    both = one.assign(second=other["predicted"])
    units = {_summary(files.locate(folder)).get("unit") for folder in (first, second)}
    if len(units) > 1:
        raise InputError(f"{first} and {second} differ in evaluation.unit. Make them alike.")
    both = both.drop_duplicates(ASKED) if units == {"group"} else both
    truth, classes = both["truth"].factorize(sort=True)
    answers = [classes.get_indexer(both[column]) for column in ("predicted", "second")]
    groups = both["group"].factorize(sort=True)[0] if both["group"].any() else None
    gains = {
        metric: paired_difference(truth, answers[0], answers[1], groups, metric)
        for metric in METRICS
    }
    rows = [
        [
            title,
            *(percent(float(score(truth, each, metric))) for each in answers),
            f"{100 * gain:+.1f}",
            interval(bounds),
        ]
        for title, (metric, (gain, bounds)) in zip(
            ("UAR %", "Accuracy %"), gains.items(), strict=True
        )
    ]
    low, high = gains["uar"][1] or (-1, 1)
    over = f"{len(both)} samples" if groups is None else f"{groups.max() + 1} groups"
    verdict = (
        "the difference in UAR may be chance"
        if low <= 0 <= high
        else f"{second if low > 0 else first} has the better UAR"
    )
    return f"Over {over}, {verdict}.", Table(
        ["", first, second, "Difference", "95% interval"], rows
    )


def _predictions(folder: str) -> pd.DataFrame:
    url = f"{files.locate(folder)}/predictions.csv"
    with suppress(ValueError, KeyError):
        data = io.BytesIO(files.read_input(url, "file"))
        table = pd.read_csv(data, dtype=str, keep_default_na=False, index_col="id")
        if table.index.is_unique:
            return table[[*ASKED, "predicted"]].sort_index()
    raise InputError(
        f"{url} does not hold one label a sample. Name the output of `run` or `evaluate`."
    )


def _summary(folder: str) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads(files.read(f"{folder}/summary.json")))
    return {}
