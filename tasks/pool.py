"""The fan-out to Dask. Batches go as plain Dask tasks, which cost far less than Prefect's."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Condition
from typing import TYPE_CHECKING, Any, TypeVar

from paretofuse.errors import ServiceError, StageError

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

CONNECT_LIMIT = 10  # seconds
WORKERS_DIED = "its worker died four times, most likely for lack of memory. Try fewer --workers."


class Pool:
    """A given cluster or a local one, reached on first use: a cached run needs neither."""

    def __init__(self, scheduler: str | None, n_workers: int | None) -> None:
        self._scheduler, self._n_workers = scheduler, n_workers
        self._client: Client | None = None
        self._resources, self._state = ExitStack(), Condition()
        self._waiting: set[SimpleQueue[Any]] = set()
        self._closed = False
        self._check_workers: Callable[[], None] = lambda: None

    def start(self) -> "Client":
        with self._state:
            if self._closed:
                raise ServiceError("The run was stopped.")
            self._client = self._client or self._connect()
            return self._client

    def close(self) -> None:
        """End what we started. Whoever waits is woken first: a closed client would never answer."""
        with self._state, self._resources:
            self._closed = True
            for arrivals in self._waiting:
                arrivals.put(None)
            self._state.wait_for(lambda: not self._waiting, CONNECT_LIMIT)

    def size(self) -> int:
        """Worker threads, counting local ones that are still starting."""
        from dask.system import CPU_COUNT

        if not self._scheduler:
            return self._n_workers or CPU_COUNT
        with self._arrivals():
            return max(1, sum(self.start().nthreads().values()))

    def map(
        self,
        name: str,
        calls: Sequence[Callable[[], T]],
        *,
        priority: int = 0,
        on_done: Callable[[int, T], None] = lambda place, result: None,
        on_death: Callable[[int, StageError], T] | None = None,
    ) -> list[T]:
        """The results in the order of the calls, whatever order they arrive in.

        `on_death` gives the result of a call that keeps killing its worker; else that is raised.
        """
        from distributed import KilledWorker

        if not calls:
            return []
        results: list[Any] = [None] * len(calls)
        with self._arrivals() as arrivals:
            client = self.start()
            futures = client.map(operator.call, calls, key=name, pure=False, priority=priority)
            places = {future.key: place for place, future in enumerate(futures)}
            try:
                for future in futures:
                    future.add_done_callback(arrivals.put)
                for _ in futures:
                    future = self._next(arrivals)
                    place = places[future.key]
                    try:
                        results[place] = future.result()
                    except KilledWorker:
                        if not on_death:
                            raise StageError(WORKERS_DIED) from None
                        results[place] = on_death(place, StageError(WORKERS_DIED))
                    on_done(place, results[place])
            except CancelledError:
                raise ServiceError(
                    "The Dask scheduler has gone. Finished stages are kept: run again to go on."
                ) from None
            finally:
                for future in futures:
                    future.release()
        return results

    def _next(self, arrivals: SimpleQueue[Any]) -> Any:
        while True:
            with suppress(Empty):
                if (future := arrivals.get(timeout=1)) is None:
                    raise ServiceError("The run was stopped.")
                return future
            self._check_workers()

    @contextmanager
    def _arrivals(self) -> Iterator[SimpleQueue[Any]]:
        arrivals: SimpleQueue[Any] = SimpleQueue()
        with self._state:
            self._waiting.add(arrivals)
        try:
            yield arrivals
        finally:
            with self._state:
                self._waiting.remove(arrivals)
                self._state.notify_all()

    def _connect(self) -> "Client":
        from distributed import Client

        from paretofuse.services.cluster import local_cluster

        address = self._scheduler
        if not address:
            address, self._check_workers = self._resources.enter_context(local_cluster(self.size()))
        try:
            client = Client(address, set_as_default=False, timeout=CONNECT_LIMIT)
        except (OSError, ValueError):
            raise ServiceError(
                f"No Dask scheduler answers at {address}. Check the address, "
                "or leave out --scheduler to work on this machine."
            ) from None
        self._resources.callback(client.close)
        return client
