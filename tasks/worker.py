"""What runs on a Dask worker. It gets keys, loads their values, calls the library and saves."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pkgutil import resolve_name
from threading import Lock, get_ident
from typing import Any

from cachetools import LRUCache, cached

from paretofuse.errors import InputError, Problems
from paretofuse.experiment.graph import Call, Key, Stage, resolve
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.store import codec
from paretofuse.store.artifacts import Record, Store

CACHE_BYTES = 256 << 20
FITNESS_FUNCTIONS_KEPT = 32


@dataclass(frozen=True)
class Context:
    """Where a run keeps its artifacts, and which run it is."""

    store: Store
    flow_run: str

    def lineage(self, stage: Stage, call: Call) -> Record:
        fitness = {"fitness": stage.fitness.lineage()} if stage.fitness else {}
        extractor = {"extractor": stage.extractor.lineage()} if stage.extractor else {}
        about = {"step": stage.step, "fold": stage.fold, "flow_run": self.flow_run}
        return {**about, **call.lineage(), **fitness, **extractor, "licences": stage.licences}


def compute(context: Context, stage: Stage, **extra: Any) -> None:
    start = time.perf_counter()
    with _named_after(stage):
        value = _evaluate(context.store, stage.call, **extra)
    seconds = round(time.perf_counter() - start, 3)
    context.store.save(stage.key, value, context.lineage(stage, stage.call) | {"seconds": seconds})


def compute_all(context: Context, stages: list[Stage]) -> None:
    for stage in stages:
        compute(context, stage)


def score_candidates(store: Store, stage: Stage, candidates: Any) -> Any:
    assert stage.fitness
    with _named_after(stage):
        return _fitness_function(store, stage.fitness)(candidates)


def extract_clips(context: Context, stage: Stage, urls: dict[str, str]) -> Problems:
    assert stage.extractor
    extractor = _extractor(json.dumps(stage.extractor.settings), get_ident())
    lineage = context.lineage(stage, stage.extractor)
    return shards.extract_shard(context.store, stage.extractor.key, extractor, urls, lineage)


@contextmanager
def _named_after(stage: Stage) -> Iterator[None]:
    """A stage does not know its own name, so its complaints get it here."""
    try:
        yield
    except InputError as error:
        if stage.fold is None:
            raise
        raise InputError(*(f"{stage.step}: {problem}" for problem in error.problems)) from None


def _evaluate(store: Store, call: Call, **extra: Any) -> Any:
    inputs = resolve(call.inputs, lambda key: _load(store, key)[0])
    return resolve_name(call.function)(**inputs, **call.settings, **call.given, **extra)


@cached(LRUCache(CACHE_BYTES, getsizeof=lambda entry: entry[1]), lock=Lock())
def _load(store: Store, key: Key) -> tuple[Any, int]:
    """A value, and roughly the memory that it takes."""
    encoded = store.read(key)
    return codec.decode(encoded), 4096 + sum(map(len, encoded.values()))


@cached(LRUCache(FITNESS_FUNCTIONS_KEPT), key=lambda _, fitness: fitness.key, lock=Lock())
def _fitness_function(store: Store, fitness: Call) -> Callable[[Any], Any]:
    return _evaluate(store, fitness)


@lru_cache(8)
def _extractor(settings: str, thread: int) -> Any:
    """One for each thread: they are slow to build, and not safe to share."""
    named = json.loads(settings)
    return EXTRACTORS.build(named["extractor"], named["arguments"])
