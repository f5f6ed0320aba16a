"""Where an artifact came from, and why a stage's key is not what it was."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from paretofuse.engine.graph import Key, Stage
from paretofuse.report.content import Table
from paretofuse.store.artifacts import Record
from paretofuse.store.registry import PRIVATE, Version

FILE = "lineage.json"
INPUTS_CHANGED = "Its inputs changed."

Snapshot = dict[Key, Record]


def snapshot(stages: Iterable[Stage]) -> Snapshot:
    """Return the lineage record of each stage by its key, as plain JSON data."""
    return json.loads(json.dumps({stage.key: stage.lineage() for stage in stages}))


def snapshot_file(stages: Iterable[Stage]) -> dict[str, bytes]:
    """Return the file in which a version carries its lineage, so that it outlives the cache.

    It is private, since a fold may have a speaker's name, and a digest could confirm a guess.
    """
    return {PRIVATE + FILE: json.dumps(snapshot(stages)).encode()}


def snapshot_of(version: Version) -> Snapshot:
    """Read the lineage that a version carries."""
    return json.loads(version.read(FILE if FILE in version.files else PRIVATE + FILE))


def tree(records: Snapshot, key: Key) -> Iterator[str]:
    """Yield a line for each stage, indented under its reader. Each stage is expanded once."""
    unfolded: set[Key] = set()

    def lines(key: Key, depth: int) -> Iterator[str]:
        record = records.get(key, {"step": "No longer in the store"})
        fold = f" ({record['fold']})" if record.get("fold") else ""
        settings = flatten(record.get("extractor", record).get("settings", {}))
        said = ", ".join(f"{name.rpartition('.')[2]}={value}" for name, value in settings.items())
        detail = "as above" if key in unfolded else said if len(said) < 200 else ""
        yield f"{key[:12]}  {'  ' * depth}{record['step']}{fold}{': ' * bool(detail)}{detail}"
        if key not in unfolded:
            unfolded.add(key)
            for need in () if "extractor" in record else record.get("needs", ()):
                yield from lines(need, depth + 1)

    return lines(key, 0)


def changes(missed: Snapshot, before: Snapshot) -> Table:
    """Tabulate why the `missed` stages are not among those of an earlier run, inputs first."""
    peers = defaultdict(list)
    for record in before.values():
        peers[record["step"], record["fold"]].append(_key_parts(record))
    counts: Counter[tuple[str, str]] = Counter()
    for key, record in missed.items():
        parts = _key_parts(record)
        reasons = (_differences(peer, parts) for peer in peers[record["step"], record["fold"]])
        nearest = min(reasons, key=len, default=["It is a new step."])
        lost = "It is unchanged, but was collected or damaged."
        counts[record["step"], lost if key in before else " ".join(nearest) or INPUTS_CHANGED] += 1
    rows = [[step, str(count), reason] for (step, reason), count in counts.items()]
    return Table(["Step", "Stages", "Why"], rows, left=3)


def flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested settings into one dict with dotted keys."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= flatten(value, prefix if name == "arguments" else f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _key_parts(record: Record) -> dict[str, Any]:
    """All that decides a stage's key, apart from its inputs."""
    calls = [record, *(record[part] for part in ("fitness", "extractor") if part in record)]
    return {
        "settings": {k: v for call in calls for k, v in flatten(call["settings"]).items()},
        "versions": {k: v for call in calls for k, v in call["versions"].items()},
        "code": [(call["function"], call["code"]) for call in calls],
        # A search's identity is its fitness function, and a dataset's includes its extractor.
        "data": None if "fitness" in record else record["identity"],
        "samples": record.get("samples"),
    }


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    changed = [
        (name, json.dumps(old[part].get(name)), json.dumps(new[part].get(name)))
        for part in ("settings", "versions")
        for name in old[part] | new[part]
    ]
    reasons = [_describe_change(*change) for change in changed if change[1] != change[2]]
    if old["code"] != new["code"] and not reasons:
        reasons.append("Its code changed.")
    if old["samples"] != new["samples"]:
        reasons.append(f"It had {old['samples']} samples and has {new['samples']}.")
    elif old["data"] != new["data"] and not reasons:
        reasons.append("Its files changed." if new["samples"] else "The manifest changed.")
    return reasons


def _describe_change(name: str, then: str, now: str) -> str:
    if name == "digest":
        return "Its table changed."
    if "null" in (then, now):
        return f"{name} is gone." if now == "null" else f"{name} is new."
    return f"{name} was {then} and is {now}."
