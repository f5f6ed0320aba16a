"""The interface through which a step hands out its work, and the pool that is this process."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from paretofuse.engine import worker
from paretofuse.errors import StageError

T = TypeVar("T")
Item = TypeVar("Item")

FIRST = 100  # the highest priority


class Pool(ABC):
    """Somewhere to make calls. A call gives the same result in any pool."""

    time_limit = math.inf  # the seconds after which one call counts as hung

    @abstractmethod
    def size(self) -> int:
        """Return how many calls can run at once."""

    @abstractmethod
    def each_batch(
        self,
        name: str,
        batches: list[list[Item]],
        call_for: Callable[[list[Item]], Callable[[], T]],
        on_done: Callable[[list[Item], T | StageError], None],
        *,
        priority: int = 0,
        uses_torch: bool = False,
    ) -> None:
        """Make the call for each batch, and hand each result to `on_done` as it arrives.

        An item that keeps killing its worker gets a StageError for its result.
        """

    def start(self) -> None:  # noqa: B027 (most pools have nothing to start)
        """Get the workers ready, which otherwise happens on first use."""

    def close(self) -> None:  # noqa: B027
        """End whatever this pool has started."""

    def map(
        self,
        name: str,
        calls: Sequence[Callable[[], T]],
        on_done: Callable[[int, T], None] = lambda place, result: None,
        *,
        priority: int = 0,
        uses_torch: bool = False,
    ) -> list[T]:
        """Return the calls' results in their own order, whatever order they arrive in."""
        results: list[Any] = [None] * len(calls)

        def note(places: list[int], outcome: T | StageError) -> None:
            if isinstance(outcome, StageError):
                raise outcome
            results[places[0]] = outcome
            on_done(places[0], outcome)

        singles = [[place] for place in range(len(calls))]
        self.each_batch(
            name, singles, lambda at: calls[at[0]], note, priority=priority, uses_torch=uses_torch
        )
        return results

    @cached_property
    def computes_on_gpu(self) -> bool:
        """Whether the workers use a GPU. One is asked, since the driver never loads torch."""
        ask = [worker.computes_on_gpu]
        return self.map("Find the device", ask, priority=FIRST, uses_torch=True)[0]


class InlinePool(Pool):
    """Makes each call at once, in the caller's thread."""

    def size(self) -> int:
        return 1

    def each_batch(
        self,
        name: str,
        batches: list[list[Item]],
        call_for: Callable[[list[Item]], Callable[[], T]],
        on_done: Callable[[list[Item], T | StageError], None],
        *,
        priority: int = 0,
        uses_torch: bool = False,
    ) -> None:
        # One thread, as on a worker: more would add up sums in another order.
        with self._thread_pools.limit(limits=1):
            for batch in batches:
                on_done(batch, call_for(batch)())

    @cached_property
    def _thread_pools(self) -> ThreadpoolController:
        import_module("sklearn")  # it loads the BLAS and OpenMP libraries that are to be limited
        return ThreadpoolController()
