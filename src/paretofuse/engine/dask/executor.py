"""The executor on Dask. Batches go as plain Dask tasks, which cost far less than Prefect's."""

import pickle
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Condition, Lock
from typing import TYPE_CHECKING, Any, TypeVar

from paretofuse.engine.code import package_digest
from paretofuse.engine.dask.connection import (
    CONNECT_LIMIT,
    GPU,
    ClusterChoice,
    Connection,
    SchedulerLostError,
)
from paretofuse.engine.executor import Executor
from paretofuse.engine.pool import FIRST, Pool
from paretofuse.engine.progress import Progress
from paretofuse.errors import ServiceError, StageError
from paretofuse.store.artifacts import Store
from paretofuse.store.garbage import Lease

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
Item = TypeVar("Item")


WORKERS_DIED = (
    "its worker kept dying, for lack of memory or on passing --time-limit. "
    "Try fewer --workers, or a higher limit."
)


class DaskPool(Pool):
    """Makes calls on Dask workers, and survives the loss of workers and of the scheduler."""

    def __init__(self, connection: Connection, lease: Lease, time_limit: float) -> None:
        self._connection, self._lease, self.time_limit = connection, lease, time_limit
        self._state, self._quarantine = Condition(), Lock()
        self._waiting: set[SimpleQueue[Any]] = set()
        self._closed = False

    def start(self) -> None:
        self._connection.client()

    def size(self) -> int:
        return self._connection.size()

    def close(self) -> None:
        """End what we started. Whoever waits is woken first: a closed client would never answer."""
        with self._state:
            self._closed = True
            for arrivals in self._waiting:
                arrivals.put(None)
            self._state.wait_for(lambda: not self._waiting, CONNECT_LIMIT)
        self._connection.close()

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
        # Dask blames every task that a dying worker had queued. So each suspect is tried once more,
        # alone and ahead of all else, and only the one at fault fails.
        suspects: list[Item] = []

        def note(place: int, outcome: T | StageError) -> None:
            if isinstance(outcome, StageError):
                suspects.extend(batches[place])
            else:
                on_done(batches[place], outcome)

        self._run(name, [*map(call_for, batches)], note, priority, uses_torch)
        for item in suspects:
            outcomes: dict[int, T | StageError] = {}
            with self._quarantine:
                self._run(name, [call_for([item])], outcomes.__setitem__, FIRST, uses_torch)
            on_done([item], outcomes[0])

    def _run(
        self,
        name: str,
        calls: list[Callable[[], T]],
        on_done: Callable[[int, T | StageError], None],
        priority: int,
        uses_torch: bool,
    ) -> None:
        """Make the calls. If the scheduler is lost, send the unanswered ones again."""
        waiting = dict(enumerate(calls))
        while waiting:
            client = self._connection.client()
            resources = {GPU: 1} if uses_torch and self._connection.has_gpu else None
            options = {"key": name, "priority": priority, "resources": resources}
            try:
                with closing(self._outcomes(client, dict(waiting), options)) as outcomes:
                    for place, outcome in outcomes:
                        del waiting[place]
                        on_done(place, outcome)
            except SchedulerLostError:
                self._connection.drop(client)

    def _outcomes(
        self, client: "Client", calls: dict[int, Any], options: dict[str, Any]
    ) -> Generator[tuple[int, Any], None, None]:
        with self._arrivals() as arrivals:
            enter = _task_function(package_digest(), self._lease.hold(()), self.time_limit)
            try:
                futures = client.map(
                    enter, [*map(pickle.dumps, calls.values())], pure=False, **options
                )
            except Exception:
                self._connection.check(client)
                raise
            places = {future.key: place for place, future in zip(calls, futures, strict=True)}
            try:
                for future in futures:
                    future.add_done_callback(arrivals.put)
                for _ in futures:
                    future = self._next(client, arrivals)
                    yield places[future.key], self._result(client, future)
            finally:
                for future in futures:
                    future.release()

    def _next(self, client: "Client", arrivals: SimpleQueue[Any]) -> "Future[Any]":
        while True:
            with suppress(Empty):
                if future := arrivals.get(timeout=1):
                    return future
            self._check(client)

    def _result(self, client: "Client", future: "Future[Any]") -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=CONNECT_LIMIT)
            except KilledWorker:
                return StageError(WORKERS_DIED)
            except CancelledError:
                raise SchedulerLostError from None
            except ImportError as error:
                raise ServiceError(
                    f"A Dask worker lacks a package, or has another version of it: {error}. "
                    "Install the same paretofuse on every machine, and restart the workers."
                ) from None
            except Exception as error:
                if future.status == "error":
                    raise
                self._check(client)  # else its worker has gone with the result, which is made again
                if not isinstance(error, TimeoutError):
                    raise SchedulerLostError from None

    def _check(self, client: "Client") -> None:
        if self._closed:
            raise ServiceError("The run was stopped.")
        self._connection.check(client)

    @contextmanager
    def _arrivals(self) -> Iterator[SimpleQueue[Any]]:
        arrivals: SimpleQueue[Any] = SimpleQueue()
        with self._state:
            if self._closed:
                raise ServiceError("The run was stopped.")
            self._waiting.add(arrivals)
        try:
            yield arrivals
        finally:
            with self._state:
                self._waiting.remove(arrivals)
                self._state.notify_all()


def _task_function(package: str, lease: str, time_limit: float) -> Callable[[bytes], Any]:
    """Return the function that each Dask task runs.

    A closure is sent as code, so even a worker without our package can say what is wrong.
    """

    def enter(pickled_call: bytes) -> Any:
        from paretofuse.engine.dask.guard import run

        return run(package, lease, time_limit, pickled_call)

    return enter


class DaskExecutor(Executor):
    """Computes stages on Dask workers. It connects on first use, so a cached run starts none.

    Parameters
    ----------
    store : where the workers read and write. They must all see it.
    cluster : where the workers come from.
    time_limit : the seconds after which one task counts as hung.
    show_progress : whether to draw progress bars.
    """

    def __init__(
        self, store: Store, cluster: ClusterChoice, time_limit: float, show_progress: bool = False
    ) -> None:
        lease, progress = Lease(store), Progress(visible=show_progress)
        pool = DaskPool(Connection(cluster, progress.say), lease, time_limit)
        super().__init__(store, lease, pool, progress)
