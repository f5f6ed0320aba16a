"""Giving a run's datasets, fusion stages and model their names and versions."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from paretofuse.engine.graph import Graph, Key
from paretofuse.model.bundle import bundle_files
from paretofuse.pipeline.layout import Layout
from paretofuse.report.card import model_card, readable_card
from paretofuse.results.result import Result
from paretofuse.store import digests
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import Registry, Version
from paretofuse.versions.lineage import snapshot_file
from paretofuse.versions.training import Training

IDS = "ids.json"


class Item(NamedTuple):
    """Something to publish."""

    name: str
    key: Key
    also_decided_by: Any  # what else makes it another version
    contents: Callable[[Store], dict[str, bytes]]
    about: dict[str, Any]
    results: list[Key]  # its lineage covers these
    also_keeps: Sequence[Key] = ()  # the cache keeps both for as long as it has an alias

    def publish(
        self, registry: Registry, graph: Graph, flow_run: str | None
    ) -> tuple[Version, bool]:
        return registry.publish(
            self.name,
            digests.of_json([self.key, self.also_decided_by]),
            lambda: self.contents(registry.store) | snapshot_file(graph.behind(self.results)),
            key=self.key,
            keeps=[*self.results, *self.also_keeps],
            flow_run=flow_run,
            **self.about,
        )


def datasets(experiment: str, layout: Layout) -> Iterator[Item]:
    ids = layout.corpus.manifest.ids
    for modality, key in layout.datasets.items():
        yield _stage(f"{experiment}/{modality}", key, "dataset", len(ids), {IDS: ids})


def of_result(result: Result) -> Iterator[Item]:
    """The model comes last, so that whoever sees its version sees the others too."""
    layout, key = result.plan.layout, result.plan.outputs.model
    n_samples, parts = len(layout.corpus.labels), layout.graph.stages[key].call.inputs
    yield from datasets(result.name, layout)
    for name in result.bundle.members:
        yield _stage(
            f"{result.name}/members/{name}", parts["members"][name], "member", n_samples, {}
        )
    yield _stage(f"{result.name}/fusion", parts["fusion"], "fusion", n_samples, {})
    yield Item(
        f"{result.name}/model",
        key,
        [result.plan.outputs.headline],
        lambda store: _model_version(result, store),
        {"kind": "model", "samples": n_samples, "card": model_card(result)},
        result.plan.targets,
        result.choice_keys,
    )


def model_folder(result: Result, training: Training) -> dict[str, bytes]:
    """The files that people share, which name no speaker."""
    card = model_card(result)
    return training.files() | readable_card(result) | bundle_files(result.bundle, card)


def _model_version(result: Result, store: Store) -> dict[str, bytes]:
    training = Training.of(result.plan.layout, store)
    return training.private_files() | model_folder(result, training)


def _stage(name: str, key: Key, kind: str, n_samples: int, extras: dict[str, Any]) -> Item:
    def contents(store: Store) -> dict[str, bytes]:
        return store.read(key) | {file: json.dumps(each).encode() for file, each in extras.items()}

    return Item(name, key, extras, contents, {"kind": kind, "samples": n_samples}, [key])
