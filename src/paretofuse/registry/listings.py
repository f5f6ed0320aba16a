"""What the `artifacts` and `models` commands say about a store."""

import re
from collections.abc import Iterator
from typing import Any

from rich.filesize import decimal

from paretofuse.engine.graph import Key, Stage
from paretofuse.errors import InputError, format_list
from paretofuse.registry.lineage import changes, snapshot, snapshot_of, tree
from paretofuse.report.content import Table, interval, percent
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import LATEST, History, Registry, Version

_KEY_START = re.compile(r"[0-9a-f]{8,64}")
SCORES = ["UAR %", "95% interval", "Accuracy %"]


def artifacts(registry: Registry, name: str) -> Table:
    """Tabulate the versions under a name that have an alias, or all versions of an exact name."""
    rows = [
        [*_heading(history, v), v.about["kind"], str(v.about["samples"]), decimal(v.size)]
        for history in _matching(registry, name)
        for v in history.versions.values()
        if history.name == name or history.aliases(v)
    ]
    return Table(["Version", "Aliases", "Published (UTC)", "Kind", "Samples", "Size"], rows, left=4)


def models(registry: Registry, name: str) -> Table:
    """Tabulate every version of the models under a name, with its held-out scores."""
    rows = [
        [*_heading(history, version), str(version.about["samples"]), *scores(version)]
        for history in _matching(registry, name)
        for version in history.versions.values()
        if version.about["kind"] == "model"
    ]
    return Table(["Version", "Aliases", "Published (UTC)", "Samples", *SCORES], rows, left=3)


def scores(model: Version) -> list[str]:
    """Return a published model's held-out scores, as the cells under `SCORES`."""
    card = model.about["card"]
    return [percent(card["uar"]), interval(card["uar_interval"]), percent(card["accuracy"])]


def describe(registry: Registry, reference: str) -> dict[str, Any]:
    """Return what is recorded about a version, or about a cached stage given by its key."""
    if key := _key(registry.store, reference):
        return registry.store.record(key) or {"key": key, "damaged": True}
    version = registry.resolve(reference)
    history = registry.history(version.name)
    return {
        "name": version.name,
        "version": version.number,
        "aliases": history.aliases(history.versions[version.number]),
        "created": version.created,
        "folder": version.folder,
        **{field: value for field, value in version.about.items() if field != "keeps"},
        "stage": snapshot_of(version)[version.about["key"]],
    }


def trace(registry: Registry, reference: str) -> Iterator[str]:
    """Yield the tree of stages that a version or a cached stage was computed from."""
    if key := _key(registry.store, reference):
        return tree(registry.store.with_ancestors({key}), key)
    version = registry.resolve(reference)
    return tree(snapshot_of(version), version.about["key"])


def why_pending(registry: Registry, experiment: str, pending: list[Stage]) -> tuple[str, Table]:
    """Explain why stages are not cached, by comparing them with the latest model's."""
    latest = registry.history(f"{experiment}/model").at(LATEST)
    if not pending:
        return "Every stage is a cache hit.", changes({}, {})
    if not latest:
        sentence = f"{experiment} has published no model in {registry.store.url} to compare with."
        return f"{len(pending)} stages are not cached. {sentence}", changes({}, {})
    sentence = f"{len(pending)} stages are not cached. Against the run that made {latest}:"
    return sentence, changes(snapshot(pending), snapshot_of(latest))


def why_new(registry: Registry, reference: str) -> tuple[str, Table]:
    """Explain how a version differs from the one before it."""
    version = registry.resolve(reference)
    versions = registry.history(version.name).versions.values()
    earlier = [other for other in versions if other.number < version.number]
    if not earlier:
        return f"{version} has no earlier version to compare with.", changes({}, {})
    return f"What {version} could not take from {earlier[-1]}:", between(earlier[-1], version)


def between(old: Version, new: Version) -> Table:
    """Tabulate the stages of the new version that the old one did not have, and why."""
    before = snapshot_of(old)
    return changes({k: record for k, record in snapshot_of(new).items() if k not in before}, before)


def _matching(registry: Registry, name: str) -> list[History]:
    matches = [h for h in registry.histories() if not name or f"{h.name}/".startswith(f"{name}/")]
    if not (matches or name):
        raise InputError(
            f"Nothing is published in {registry.store.url}. Run an experiment, or check --store."
        )
    return matches or [registry.lookup(name)]


def _heading(history: History, version: Version) -> list[str]:
    published = version.created[:16].replace("T", " ")
    return [str(version), " ".join(history.aliases(version)), published]


def _key(store: Store, text: str) -> Key | None:
    """The one cached key that starts so."""
    keys = store.keys_starting(text) if _KEY_START.fullmatch(text) else []
    if len(keys) > 1:
        raise InputError(f"{format_list(keys)} all start with {text}. Give more of the key.")
    return keys[0] if keys else None
