"""A graph of pure stages, each with a key that is known before anything runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from paretofuse.components import Component
from paretofuse.experiment.code import Code, identify
from paretofuse.store import digests
from paretofuse.store.artifacts import Record, Store

Key = str


@dataclass(frozen=True, slots=True)
class Call:
    """A function with its arguments. Its key is a digest of all but `given`."""

    function: str  # "module:name"
    settings: dict[str, Any]
    inputs: dict[str, Any]  # keys, alone or in lists and dicts; the function gets their values
    code: Code
    key: Key
    # Arguments that are bulky or name a location. A digest in `identity` stands for them.
    given: dict[str, Any] = field(default_factory=dict)
    identity: str | None = None

    def lineage(self) -> Record:
        return {
            "function": self.function,
            "settings": self.settings,
            "inputs": self.inputs,
            "identity": self.identity,
            "code": self.code.digest,
            "versions": self.code.versions,
        }


def call(
    function: str,
    inputs: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
    *,
    uses: Component | None = None,
    given: dict[str, Any] | None = None,
    identity: Any = None,
) -> Call:
    """`function` is relative to this package; `uses` is a component that it builds by name."""
    address = f"paretofuse.{function}"
    code = (
        identify((address, uses.implementation), uses.libraries) if uses else identify((address,))
    )
    inputs, settings = inputs or {}, settings or {}
    identity = None if identity is None else digests.of_json(identity)
    key = digests.of_json([address, settings, inputs, identity, code.digest, code.versions])
    return Call(address, settings, inputs, code, key, given or {}, identity)


@dataclass(frozen=True, slots=True)
class Stage:
    """A call whose value is stored, with what the scheduler and the user need to know of it."""

    call: Call
    step: str  # the name that people see, such as "Reduce audio"
    fold: str | None
    seconds: float  # a rough estimate for one core
    needs: tuple[Key, ...]
    licences: tuple[str, ...]
    # The part that is spread over the workers: a search's fitness, or a modality's extractor.
    fitness: Call | None = None
    extractor: Call | None = None
    ids: Sequence[str] = ()  # the samples of a dataset, to count each clip once among modalities

    @property
    def key(self) -> Key:
        return self.call.key

    @property
    def uses_torch(self) -> bool:
        """Of the part that runs on the workers."""
        return "torch" in (self.fitness or self.extractor or self.call).code.versions

    def lineage(self) -> Record:
        parts = {"fitness": self.fitness, "extractor": self.extractor}
        return {
            "step": self.step,
            "fold": self.fold,
            **self.call.lineage(),
            **{name: part.lineage() for name, part in parts.items() if part},
            **({"samples": len(self.ids)} if self.ids else {}),
            "needs": self.needs,
            "licences": self.licences,
        }


class Graph:
    """Stages by key, inputs first. Adding an equal stage again adds nothing."""

    def __init__(self) -> None:
        self.stages: dict[Key, Stage] = {}

    def add(
        self,
        what: Call,
        step: str,
        fold: str | None = None,
        *,
        seconds: float = 0.01,
        licence: str | None = None,
        fitness: Call | None = None,
        extractor: Call | None = None,
        ids: Sequence[str] = (),
    ) -> Key:
        if what.key not in self.stages:
            needs = tuple(dict.fromkeys(keys_in([what.inputs, fitness and fitness.inputs])))
            notes = {note for key in needs for note in self.stages[key].licences}
            licences = tuple(sorted(notes | {licence} if licence else notes))
            self.stages[what.key] = Stage(
                what, step, fold, seconds, needs, licences, fitness, extractor, ids
            )
        return what.key

    def pending(self, targets: Iterable[Key], store: Store) -> list[Stage]:
        """What has to run for the targets to be in the store, inputs first."""
        return self._upstream(targets, lambda keys: keys - store.records(keys).keys())

    def behind(self, targets: Iterable[Key]) -> list[Stage]:
        """The targets and all that they depend on, inputs first."""
        return self._upstream(targets, lambda keys: keys)

    def _upstream(
        self, targets: Iterable[Key], keep: Callable[[set[Key]], set[Key]]
    ) -> list[Stage]:
        seen, found = set(targets), set()
        frontier = set(seen)
        while frontier:
            kept = keep(frontier)
            found |= kept
            frontier = {need for key in kept for need in self.stages[key].needs} - seen
            seen |= frontier
        return [stage for key, stage in self.stages.items() if key in found]


def keys_in(inputs: Any) -> Iterator[Key]:
    if isinstance(inputs, str):
        yield inputs
    elif inputs:
        for item in inputs.values() if isinstance(inputs, dict) else inputs:
            yield from keys_in(item)


def resolve(inputs: Any, load: Callable[[Key], Any]) -> Any:
    """The same nesting, with each key replaced by its value."""
    if isinstance(inputs, str):
        return load(inputs)
    if isinstance(inputs, dict):
        return {name: resolve(item, load) for name, item in inputs.items()}
    return [resolve(item, load) for item in inputs] if isinstance(inputs, Sequence) else inputs
