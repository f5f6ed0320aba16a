"""What runs on a worker. It gets keys, loads their values, calls the library and saves."""

import socket
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from paretofuse.engine.graph import Call, Key, Stage
from paretofuse.errors import (
    ClipProblem,
    DamagedArtifactError,
    InputError,
    ParetofuseError,
    Problem,
    ServiceError,
    StorageError,
    WeightsError,
)
from paretofuse.store import codec
from paretofuse.store.artifacts import Record, Store

CACHE_BYTES = 256 << 20
FITNESS_FUNCTIONS_KEPT = 32


@dataclass(frozen=True)
class Context:
    """Where a run keeps its artifacts, and which run it is."""

    store: Store
    flow_run: str

    def lineage(self, stage: Stage) -> Record:
        """Return a stage's lineage, with the run that computed it."""
        return stage.lineage() | {"flow_run": self.flow_run}


class Failure(NamedTuple):
    """Why a stage could not be computed."""

    problems: tuple[Problem, ...]  # for the user
    details: str  # for the Prefect log

    @classmethod
    def of(cls, stage: Stage, error: Exception) -> "Failure":
        """Describe an error, with the name of the stage that raised it."""
        if isinstance(error, InputError) and (stage.extraction or not stage.needs):
            return cls(error.args, str(error))  # they name their files
        if isinstance(error, ParetofuseError):
            return cls((f"{stage.step}: {error}",), str(error))
        problem = f"{stage.step}: {type(error).__name__}: {error} (traceback in the Prefect UI)"
        return cls((problem,), "".join(traceback.format_exception(error)))


@contextmanager
def noting_failure(stage: Stage, failures: dict[Key, Failure]) -> Iterator[None]:
    """Record a stage's error in `failures`. A fault of the store or the cluster is raised."""
    try:
        yield
    except (DamagedArtifactError, ServiceError, StorageError):
        raise
    except Exception as error:
        failures[stage.key] = Failure.of(stage, error)


class Timed(NamedTuple):
    """A function's result, and the time that it took."""

    value: Any
    seconds: float

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any) -> "Timed":
        """Call a function, and time it."""
        start = time.perf_counter()
        return cls(function(*arguments), time.perf_counter() - start)


def compute(context: Context, stage: Stage) -> None:
    """Compute one stage and store its value."""
    save(context, stage, Timed.of(evaluate, context.store, stage.call))


def evaluate(store: Store, call: Call[Any], /, **supplied: Any) -> Any:
    """Make a call, with its inputs loaded from the store."""
    require_same_code(call)
    return call.evaluate(lambda key: _load(store, key)[0], **supplied)


def save(context: Context, stage: Stage, result: Timed) -> None:
    """Store a stage's value, with its lineage and the time that it took."""
    lineage = context.lineage(stage) | {"seconds": round(result.seconds, 3)}
    context.store.save(stage.key, result.value, lineage)


def compute_all(context: Context, stages: list[Stage]) -> dict[Key, Failure]:
    """Compute a batch of stages, and return the failures."""
    failures: dict[Key, Failure] = {}
    for stage in stages:
        with noting_failure(stage, failures):
            compute(context, stage)
    return failures


def score_candidates(store: Store, fitness: Call[Any], candidates: Any) -> Any:
    """Score a batch of a search's candidates. The fitness function is built once a worker."""
    return _fitness_function(store, fitness)(candidates)


def require_same_code(call: Call[Any]) -> None:
    """Refuse code that differs from the driver's, whose results would be cached under its keys."""
    here, asked = call.code.here(), call.code
    for library, version in asked.versions.items():
        if here.versions.get(library) != version:
            raise mismatch_error(
                f"{library} ({here.versions.get(library)}) than this command ({version})"
            )
    if here != asked:
        raise mismatch_error(f"version of {asked.addresses[-1]} than this command")


def mismatch_error(what: str) -> ServiceError:
    """Return the error for a worker whose software differs from the driver's in `what`."""
    return ServiceError(
        f"A Dask worker on {socket.gethostname()} has another {what}, so it would compute other "
        "results. Install the same on every machine, and restart the workers."
    )


def computes_on_gpu() -> bool:
    """Return whether this worker computes on a GPU."""
    from paretofuse.device import on_gpu

    return on_gpu()


def extract_clips(context: Context, stage: Stage, urls: dict[str, str]) -> list[ClipProblem]:
    """Extract and store one shard. The stage's call is the extractor's."""
    try:
        problems = evaluate(
            context.store,
            stage.call,
            store=context.store,
            extraction_key=stage.key,
            urls=urls,
            lineage=context.lineage(stage),
        )
    except WeightsError as error:
        raise ServiceError(f"On a Dask worker on {socket.gethostname()}, {error}") from None
    if unseen := [problem for problem in problems if not isinstance(problem, ClipProblem)]:
        raise ServiceError(
            f"On a Dask worker, {unseen[0]} Put the corpus on S3, or in a folder that all share."
        )
    return problems


@cached(LRUCache(CACHE_BYTES, getsizeof=lambda entry: entry[1]), lock=Lock())
def _load(store: Store, key: Key) -> tuple[Any, int]:
    """Return a value, and roughly the memory that it takes."""
    encoded = store.read(key)
    return codec.decode(encoded), 4096 + sum(map(len, encoded.values()))


@cached(LRUCache(FITNESS_FUNCTIONS_KEPT), key=lambda _, fitness: fitness.key, lock=Lock())
def _fitness_function(store: Store, fitness: Call[Any]) -> Callable[[Any], Any]:
    return evaluate(store, fitness)
