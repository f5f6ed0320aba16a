"""The executor, which computes the stages of a graph that a store lacks."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from paretofuse.engine.graph import Graph, Key
from paretofuse.engine.pool import InlinePool, Pool
from paretofuse.engine.progress import Progress
from paretofuse.engine.scheduler import Execution, Monitor, WorkLog, retry_on_corruption
from paretofuse.engine.steps import Resources
from paretofuse.errors import StorageError
from paretofuse.store.artifacts import Store
from paretofuse.store.garbage import Lease

T = TypeVar("T")


class Executor:
    """Runs graphs against one store. A graph gives the same bytes on every executor.

    Attributes
    ----------
    pool : where the work is done.
    monitor : how steps are started and shown. A flow sets one that makes them Prefect tasks.
    log : what has been computed so far, and what has failed.
    """

    def __init__(self, store: Store, lease: Lease, pool: Pool, progress: Progress) -> None:
        self.store, self.lease, self.pool, self.progress = store, lease, pool, progress
        self.monitor, self.log = Monitor(), WorkLog()

    def start(
        self,
        graph: Graph,
        targets: Iterable[Key],
        title: str = "Whole run",
        keep_going: bool = False,
    ) -> Execution:
        """Find what the store lacks for these targets, and return the means to compute it.

        After a failure nothing new starts, and it is raised. With `keep_going`, only the stages
        that need the failed one are given up, and `log.failures` says which.
        """
        resources = Resources(self.store, self.pool, self.progress, self.monitor.run_id)
        return Execution(
            graph, list(targets), title, keep_going, resources, self.lease, self.monitor, self.log
        )

    def read(self, graph: Graph, targets: Iterable[Key], reader: Callable[[], T]) -> T:
        """Call `reader`, which reads these targets. Any that is damaged is computed again."""
        keys = list(targets)
        return retry_on_corruption(reader, repair=lambda: self.start(graph, keys).finish())

    def close(self) -> None:
        self.pool.close()
        self.progress.close()
        with suppress(StorageError):  # the lease runs out by itself
            self.lease.close()


class InlineExecutor(Executor):
    """Computes one stage after another in this process, and starts no service."""

    def __init__(self, store: Store, show_progress: bool = False) -> None:
        super().__init__(store, Lease(store), InlinePool(), Progress(visible=show_progress))
