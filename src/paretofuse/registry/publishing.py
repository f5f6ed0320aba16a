"""Publishing a run's datasets, members and model as named versions, and exporting a dataset."""

import json
from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from paretofuse.engine.graph import Graph, Key
from paretofuse.errors import InputError
from paretofuse.model.bundle import bundle_files
from paretofuse.pipeline.layout import Layout
from paretofuse.registry.lineage import snapshot_file
from paretofuse.registry.training import Training
from paretofuse.report.card import model_card, readable_card
from paretofuse.report.spreadsheet import to_csv
from paretofuse.results.result import Result
from paretofuse.store import codec, digests, files
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import Registry, Version
from paretofuse.values import Dataset

IDS = "ids.json"


class Publishable(NamedTuple):
    """An artifact of a run, with all that the registry needs to make a version of it."""

    name: str
    key: Key
    extra_identity: Any  # what else makes it another version
    contents: Callable[[Store], dict[str, bytes]]
    about: dict[str, Any]
    results: list[Key]  # its lineage covers these
    also_keeps: Sequence[Key] = ()  # the cache keeps both for as long as it has an alias

    def publish(
        self, registry: Registry, graph: Graph, flow_run: str | None
    ) -> tuple[Version, bool]:
        """Publish it unless the registry has it. Return its version, and whether that is new."""
        return registry.publish(
            self.name,
            digests.of_json([self.key, self.extra_identity]),
            lambda: (
                self.contents(registry.store) | snapshot_file(graph.with_ancestors(self.results))
            ),
            key=self.key,
            keeps=[*self.results, *self.also_keeps],
            flow_run=flow_run,
            **self.about,
        )


def datasets(experiment: str, layout: Layout) -> Iterator[Publishable]:
    """Yield each modality's dataset for publishing."""
    ids = layout.corpus.manifest.ids
    for modality, key in layout.datasets.items():
        yield _stage(f"{experiment}/{modality}", key, "dataset", len(ids), {IDS: ids})


def of_result(result: Result) -> Iterator[Publishable]:
    """Yield a run's artifacts. The model is last, so whoever sees it sees the others too."""
    layout, key = result.plan.layout, result.plan.outputs.model
    n_samples, parts = len(layout.corpus.labels), layout.graph.stages[key].call.inputs
    yield from datasets(result.name, layout)
    for name in result.bundle.members:
        member = parts["members"][name]
        yield _stage(f"{result.name}/members/{name}", member, "member", n_samples, {})
    yield _stage(f"{result.name}/fusion", parts["fusion"], "fusion", n_samples, {})
    yield Publishable(
        f"{result.name}/model",
        key,
        [result.plan.outputs.evaluation],
        lambda store: _model_version(result, store),
        {"kind": "model", "samples": n_samples, "card": model_card(result)},
        result.plan.output_keys,
        result.choice_keys,
    )


def model_folder(result: Result, training: Training) -> dict[str, bytes]:
    """Return the files of the model's folder, which is meant to be shared and names no speaker."""
    card = model_card(result)
    return training.files() | readable_card(result) | bundle_files(result.bundle, card)


def export(version: Version, url: str) -> int:
    """Write a published dataset as CSV or Parquet, by the URL's suffix, and count its rows."""
    if version.about["kind"] != "dataset":
        raise InputError(f"{version} is no dataset. Name a modality, as `artifacts list` shows it.")
    if not url.lower().endswith((".csv", ".parquet")):
        raise InputError(f"{url}: end its name with .csv or .parquet.")
    if files.exists(url):
        raise InputError(f"{url} exists, and would be lost. Name another file, or remove it.")
    dataset = codec.decode({name: version.read(name) for name in (codec.TREE, codec.ARRAYS)})
    table = as_table(dataset, json.loads(version.read(IDS)))
    is_csv = url.lower().endswith(".csv")
    files.write(url, to_csv(table).encode() if is_csv else table.to_parquet(index=False))
    return len(table)


def as_table(dataset: Dataset, ids: list[str]) -> pd.DataFrame:
    """Tabulate a dataset, with a row per sample or step. An absent sample's row is empty."""
    shape = dataset.values.shape[1:]
    names = dataset.names or ["pixel_" + "_".join(map(str, at)) for at in np.ndindex(shape)]
    values = dataset.values.reshape(len(dataset.values), prod(shape))
    if dataset.offsets is None:
        table = pd.DataFrame(values[dataset.present], np.flatnonzero(dataset.present), names)
        return pd.concat([pd.Series(ids, name="id"), table], axis=1)
    owners = pd.Series(np.repeat(ids, np.diff(dataset.offsets)), name="id")
    return pd.concat([owners, pd.DataFrame(values, columns=names)], axis=1)


def _model_version(result: Result, store: Store) -> dict[str, bytes]:
    training = Training.of(result.plan.layout, store)
    return training.private_files() | model_folder(result, training)


def _stage(name: str, key: Key, kind: str, n_samples: int, extras: dict[str, Any]) -> Publishable:
    def contents(store: Store) -> dict[str, bytes]:
        return store.read(key) | {file: json.dumps(each).encode() for file, each in extras.items()}

    return Publishable(name, key, extras, contents, {"kind": kind, "samples": n_samples}, [key])
