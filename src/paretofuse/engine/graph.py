"""A graph of pure stages, each with a cache key that is known before anything runs.

Planning code describes a stage as an ordinary call, which mypy checks against the function::

    reduction = graph.add(
        delayed(fit_reduction)(fold=value_of(fold), dataset=value_of(dataset), components=50),
        "Reduce audio",
        Phase.PREPARE,
    )
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pkgutil import resolve_name
from typing import Any, Generic, NamedTuple, ParamSpec, Protocol, TypeVar, cast, overload

from paretofuse.components import Component
from paretofuse.engine.code import Code, identify
from paretofuse.store import digests
from paretofuse.store.artifacts import Record, Store

Key = str
P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Ref(str, Generic[T_co]):
    """The key of a stage, with the type of the value that it will have."""

    __slots__ = ()


class Loader(Protocol):
    """Gives the value of a stage."""

    def __call__(self, ref: Ref[T], /) -> T: ...


class Phase(IntEnum):
    """The parts of the pipeline, in order. A flow waits for each in turn."""

    EXTRACT = 1
    PREPARE = 2
    SEARCH = 3
    FIT = 4
    FUSE = 5
    SCORE = 6


@dataclass(frozen=True, slots=True)
class Call(Generic[T_co]):
    """A function with its arguments. Its key is a digest of all but `unhashed`."""

    function: str  # "module:name"
    settings: dict[str, Any]
    inputs: dict[str, Any]  # keys, alone or in lists and dicts; the function gets their values
    code: Code
    key: Ref[T_co]
    unhashed: dict[str, Any]  # bulky arguments and locations, for which `identity` stands
    identity: str | None

    def evaluate(self, load: Callable[[Key], Any], **supplied: Any) -> T_co:
        """Call the function, with `load` giving the value of each input."""
        inputs = load_all(self.inputs, load)
        return resolve_name(self.function)(**inputs, **self.settings, **self.unhashed, **supplied)

    def lineage(self) -> Record:
        """Return what the store records about how this call's value was made."""
        return {
            "function": self.function,
            "settings": self.settings,
            "inputs": self.inputs,
            "identity": self.identity,
            "code": self.code.digest,
            "versions": self.code.versions,
        }


class _Marked(NamedTuple):
    role: str
    value: Any


def delayed(
    function: Callable[P, T], *, uses: Component | None = None, identity: object = None
) -> Callable[P, Call[T]]:
    """Return a stand-in for a stage function, which records a call instead of making it.

    Give the stand-in keyword arguments. Plain ones must be JSON values, and enter the key.

    Parameters
    ----------
    uses : a component that the function builds by name, whose code then enters the key.
    identity : JSON that stands in the key for the `unhashed` arguments.
    """
    address = f"{function.__module__}:{function.__qualname__}"
    code = (
        identify((address, uses.implementation), uses.libraries) if uses else identify((address,))
    )
    digest = None if identity is None else digests.of_json(identity)

    def record(**arguments: Any) -> Call[T]:
        by_role: dict[str, dict[str, Any]] = {"input": {}, "unhashed": {}, "supplied": {}}
        settings = {}
        for name, argument in arguments.items():
            if isinstance(argument, _Marked):
                by_role[argument.role][name] = argument.value
            else:
                settings[name] = argument
        inputs, traits = by_role["input"], uses.traits() if uses else []
        key = digests.of_json(
            [address, settings, inputs, digest, code.digest, code.versions, traits]
        )
        return Call(address, settings, inputs, code, Ref(key), by_role["unhashed"], digest)

    return cast(Callable[P, Call[T]], record)


@overload
def value_of(refs: Ref[T]) -> T: ...
@overload
def value_of(refs: Ref[T] | None) -> T | None: ...
@overload
def value_of(refs: list[Ref[T]]) -> list[T]: ...
@overload
def value_of(refs: list[Ref[T] | None]) -> list[T | None]: ...
@overload
def value_of(refs: list[list[Ref[T]]]) -> list[list[T]]: ...
@overload
def value_of(refs: Mapping[str, Ref[T]]) -> dict[str, T]: ...
@overload
def value_of(refs: Mapping[str, Ref[T] | None]) -> dict[str, T | None]: ...
@overload
def value_of(refs: Mapping[str, Mapping[str, Ref[T]]]) -> dict[str, dict[str, T]]: ...
def value_of(refs: Any) -> Any:
    """Mark an argument of a delayed call as the result of other stages."""
    return _Marked("input", refs)


def unhashed(value: T) -> T:
    """Mark an argument of a delayed call as too bulky for the key, or as only a location."""
    return cast(T, _Marked("unhashed", value))


def supplied() -> Any:
    """Mark an argument of a delayed call as one that the engine passes when it runs the stage."""
    return _Marked("supplied", None)


class Extraction(NamedTuple):
    """The clips behind a dataset, which are extracted in batches and cached one by one."""

    extractor: Call[Any]
    ids: Sequence[str]
    digests: Sequence[str | None]  # None for a sample that has no file
    urls: Sequence[str | None]


@dataclass(frozen=True, slots=True)
class Stage:
    """A call whose value is stored, with what the scheduler and the user need to know of it."""

    call: Call[Any]
    step: str  # the name that people see, such as "Reduce audio"
    phase: Phase
    fold: str | None
    seconds: float  # a rough estimate for one core
    needs: tuple[Key, ...]
    licences: tuple[str, ...]
    # The part that is spread over the workers, if the stage is a search or a dataset of clips.
    fitness: Call[Any] | None = None
    extraction: Extraction | None = None

    @property
    def key(self) -> Key:
        return self.call.key

    @property
    def extractor(self) -> Call[Any] | None:
        """The call that extracts the stage's clips, if it is a dataset of clips."""
        return self.extraction.extractor if self.extraction else None

    @property
    def uses_torch(self) -> bool:
        """Whether the part that runs on the workers uses torch, and so could use a GPU."""
        return "torch" in (self.fitness or self.extractor or self.call).code.versions

    def lineage(self) -> Record:
        """Return what the store records about how this stage's value was made."""
        parts = {"fitness": self.fitness, "extractor": self.extractor}
        return {
            "step": self.step,
            "fold": self.fold,
            **self.call.lineage(),
            **{name: part.lineage() for name, part in parts.items() if part},
            **({"samples": len(self.extraction.ids)} if self.extraction else {}),
            "needs": self.needs,
            "licences": self.licences,
        }


class Graph:
    """Stages by key, inputs first. Adding an equal stage again adds nothing."""

    def __init__(self) -> None:
        self.stages: dict[Key, Stage] = {}

    def add(
        self,
        call: Call[T],
        step: str,
        phase: Phase,
        fold: str | None = None,
        *,
        seconds: float = 0.01,
        licence: str | None = None,
        fitness: Call[Any] | None = None,
        extraction: Extraction | None = None,
    ) -> Ref[T]:
        """Add a stage, and return the reference by which other stages can use its value.

        Parameters
        ----------
        call : what to compute, from `delayed`.
        step : the name in the progress bars and the Prefect UI.
        phase : the part of the pipeline that the stage belongs to.
        fold : the name of its outer fold, if it has one.
        seconds : a rough estimate for one core, by which stages are batched.
        licence : a restriction on its value, which passes to every stage that uses it.
        fitness : for a search, the call that builds its fitness function on each worker.
        extraction : for a dataset, the clips to extract first.
        """
        if call.key not in self.stages:
            needs = tuple(dict.fromkeys(keys_in([call.inputs, fitness and fitness.inputs])))
            notes = {note for key in needs for note in self.stages[key].licences}
            licences = tuple(sorted(notes | {licence} if licence else notes))
            self.stages[call.key] = Stage(
                call, step, phase, fold, seconds, needs, licences, fitness, extraction
            )
        return call.key

    def pending(self, outputs: Iterable[Key], store: Store) -> list[Stage]:
        """Return the stages that must run for the outputs to be in the store, inputs first."""
        return self._upstream(outputs, lambda keys: keys - store.records(keys).keys())

    def with_ancestors(self, outputs: Iterable[Key]) -> list[Stage]:
        """Return the outputs and all that they depend on, inputs first."""
        return self._upstream(outputs, lambda keys: keys)

    def _upstream(
        self, outputs: Iterable[Key], keep: Callable[[set[Key]], set[Key]]
    ) -> list[Stage]:
        seen, found = set(outputs), set()
        frontier = set(seen)
        while frontier:
            kept = keep(frontier)
            found |= kept
            frontier = {need for key in kept for need in self.stages[key].needs} - seen
            seen |= frontier
        return [stage for key, stage in self.stages.items() if key in found]


def keys_in(nested: Any) -> Iterator[Key]:
    """Yield the keys in any nesting of lists, tuples and dicts."""
    if isinstance(nested, str):
        yield nested
    elif nested:
        for item in nested.values() if isinstance(nested, dict) else nested:
            yield from keys_in(item)


def load_all(nested: Any, load: Callable[[Key], Any]) -> Any:
    """Return the same nesting, with each key replaced by its value."""
    if isinstance(nested, str):
        return load(nested)
    if isinstance(nested, dict):
        return {name: load_all(item, load) for name, item in nested.items()}
    return [load_all(item, load) for item in nested] if isinstance(nested, Sequence) else nested
