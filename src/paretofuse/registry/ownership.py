"""Making sure that an experiment's name is its own before anything is published under it."""

import json
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from paretofuse.corpus.segments import split_digest
from paretofuse.engine.graph import Stage
from paretofuse.errors import InputError, StorageError, format_list
from paretofuse.features.datasets import unstack
from paretofuse.features.extraction import read_table
from paretofuse.pipeline.layout import Layout
from paretofuse.registry.lineage import snapshot_of
from paretofuse.store import codec, digests, files
from paretofuse.store.artifacts import Store
from paretofuse.store.claims import Claim, Claims, sketch
from paretofuse.store.registry import LATEST, Registry
from paretofuse.values import Dataset


class NameClaim:
    """A planned experiment's claim on its name in a store."""

    def __init__(self, store: Store, name: str, url: str, layout: Layout) -> None:
        self._store, self._name, self._claims = store, name, Claims(store, name)
        self._url, self._graph, self._layout = url, layout.graph, layout
        self._earlier = self._claims.read()

    @cached_property
    def _claim(self) -> Claim:
        url, layout = self._url, self._layout
        stages = self._graph.with_ancestors(layout.datasets.values())
        tables = [stage.call.settings["digest"] for stage in stages if _is_table(stage)]
        contents = sorted({*layout.datasets.values(), *tables})
        # No table is read for this unless the data has changed.
        known = next((each.samples for each in self._earlier if each.contents == contents), None)
        file = files.entry(url)
        return Claim(
            url,
            socket.gethostname(),
            file.modified if file else 0,
            layout.corpus.settings.label or "",
            list(layout.corpus.class_counts),
            contents,
            known or sketch(digest for stage in stages for digest in _samples_of(stage)),
        )

    def check(self) -> None:
        """Refuse a name that belongs to another project."""
        if self._earlier:
            other = max(self._earlier, key=lambda claim: claim.saved)
            if not any(map(self._claim.continues, self._earlier)):
                where = "" if other.is_reachable() else f" on {other.host}"
                raise self._refusal(f"{other.experiment}{where}", other)
            return
        with suppress(StorageError):  # a damaged version must not stop the run that replaces it
            model = _published_without_claim(Registry(self._store), self._name)
            # Where that project lay is not known, so anything in common has to do.
            if model and not self._claim.overlaps(model):
                raise self._refusal("another project", model)

    def make(self) -> None:
        """Check the name, and record the claim."""
        self.check()
        if not self._earlier:
            if self._claims.add_first(self._claim):
                return
            self._earlier = self._claims.read()
            self.check()
        if self._claim not in self._earlier:
            self._claims.add(self._claim)

    def force(self) -> None:
        """Record the claim on the user's word that the project is the same."""
        if self._earlier or not self._claims.add_first(self._claim):
            self._claims.add(self._claim)

    def _refusal(self, owner: str, claim: Claim) -> InputError:
        return InputError(
            f"In {self._store.url}, the name {self._name!r} belongs to {owner}, which has other "
            f"data or labels (its classes are {format_list(claim.classes)}). The two would share "
            f"their versions. Set another `name` at the top of {self._url}. Or, if they are "
            "one project, run `paretofuse artifacts claim` on that file once."
        )


def is_taken(store: Store, name: str, url: str, classes: list[str]) -> bool:
    """Whether a new experiment file at this URL had better have another name."""
    with suppress(StorageError):  # `run` will say what is wrong with the store
        if claims := Claims(store, name).read():
            return not any(c.experiment == url and set(c.classes) & set(classes) for c in claims)
        return bool(Registry(store).history(f"{name}/model").length)
    return False


def _is_table(stage: Stage) -> bool:
    return "digest" in stage.call.settings


def _samples_of(stage: Stage) -> Iterator[str]:
    if stage.extraction:
        yield from (split_digest(clip)[0] for clip in stage.extraction.digests if clip)
    elif _is_table(stage):
        yield from _rows_of(read_table(**stage.call.settings, **stage.call.unhashed))


def _rows_of(table: Dataset) -> Iterator[str]:
    """Without the ids, which may be mere row numbers."""
    columns = digests.of_json(table.names).encode()
    return (digests.of_bytes(columns + row.values.tobytes()) for row in unstack(table) if row)


def _published_without_claim(registry: Registry, name: str) -> Claim | None:
    """What the latest model says of its project, in a store from before there were claims."""
    if not (model := registry.history(f"{name}/model").at(LATEST)):
        return None
    lineage = snapshot_of(model)
    tables = {k: r["settings"]["digest"] for k, r in lineage.items() if "digest" in r["settings"]}
    clips = json.loads(model.read("training.json")).get("clips", [])
    samples = [split_digest(clip)[0] for clip in clips]
    for history in registry.histories():
        version = history.at(LATEST)
        if version and history.name.startswith(f"{name}/") and version.about["key"] in tables:
            encoded = {file: version.read(file) for file in (codec.TREE, codec.ARRAYS)}
            samples += _rows_of(codec.decode(encoded))
    classes = model.about["card"]["classes"]
    return Claim("", "", 0, "", classes, [*lineage, *tables.values()], sketch(samples))
