"""The connection to a Dask scheduler: making it, noticing its loss, and making it again."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from threading import RLock
from typing import TYPE_CHECKING, Any, NamedTuple

from paretofuse.engine.services.elastic import elastic_cluster, read_cluster_file
from paretofuse.errors import InputError, ServiceError
from paretofuse.store import files

if TYPE_CHECKING:
    from distributed import Client

CONNECT_LIMIT = 10  # seconds, as are the next
SILENCE_LIMIT = 15
NO_WORKER_LIMIT = 900
BETWEEN_LISTINGS = 2
MAX_RECONNECTIONS = 10
GPU = "GPU"


class SchedulerLostError(Exception):
    """The scheduler has stopped answering, so its client must be replaced."""


class ClusterChoice(NamedTuple):
    """Where the workers come from. At most one field is set."""

    workers: int | None = None  # of a local cluster
    scheduler: str | None = None  # the address of a running one
    cluster_file: str | None = None

    def or_default(self) -> "ClusterChoice":
        """Return this choice, checked, or the environment's if it is empty."""
        default = None, os.environ.get("PARETOFUSE_SCHEDULER"), os.environ.get("PARETOFUSE_CLUSTER")
        chosen = self if any(self) else ClusterChoice(*default)
        if sum(map(bool, chosen)) > 1:
            raise InputError("Give only one of --workers, --scheduler and --cluster.")
        if "@" in (chosen.scheduler or ""):
            raise InputError(
                "A scheduler's address holds no user or password. Dask uses TLS for that."
            )
        return chosen


class Connection:
    """A connection to the user's cluster or our own. It is made on first use, if at all."""

    def __init__(self, choice: ClusterChoice, say: Callable[[str], None]) -> None:
        self._n_workers, self._address, cluster = choice.or_default()
        self._file = read_cluster_file(files.locate(cluster)) if cluster else None
        self._say, self._lock, self._resources = say, RLock(), ExitStack()
        self._client: Client | None = None
        self._security: Any = None
        self._failure: ServiceError | None = None
        self._connections, self._is_given = 0, bool(self._address)
        self._check_workers: Callable[[], None] = lambda: None
        self._workers: list[dict[str, Any]] = []
        self._last_listing = self._last_worker = 0.0
        self._has_warned = False
        self.has_gpu = False  # it stays so: a CPU in a lost GPU's place would round differently

    def client(self) -> "Client":
        """Return the client, after starting the cluster and connecting if that is still to do."""
        with self._lock:
            if self._failure:
                raise self._failure
            if self._client is None:
                try:
                    self._client = self._connect()
                except ServiceError as error:
                    self._failure = error
                    raise
            return self._client

    def size(self) -> int:
        """Return the number of worker threads, with those that our own cluster has yet to start."""
        from dask.system import CPU_COUNT

        if self._is_given:
            self.client()
            return max(1, sum(worker["nthreads"] for worker in self._workers))
        return self._file.maximum if self._file else self._n_workers or CPU_COUNT

    def check(self, client: "Client") -> None:
        """Raise an error if the tasks sent through this client will never come back."""
        with self._lock:
            if client is not self._client or client.status != "running":
                raise SchedulerLostError
            self._check_workers()
            if time.monotonic() > self._last_listing + BETWEEN_LISTINGS:
                self._list_workers(client)
                self._check_wait_for_workers()

    def drop(self, client: "Client") -> None:
        """Close a client. The next use connects again, since a supervised scheduler restarts."""
        with self._lock:
            if client is self._client:
                self._client = None
                with suppress(Exception):
                    client.close(timeout=1)

    def close(self) -> None:
        """Close the client, and end the cluster if it is our own."""
        with self._lock, self._resources:
            self._failure = ServiceError("The run was stopped.")
            if self._client:
                self.drop(self._client)

    def _list_workers(self, client: "Client") -> None:
        try:
            ask = client.scheduler.identity  # type: ignore[union-attr]
            answer = client.sync(ask, n_workers=-1, callback_timeout=SILENCE_LIMIT)
        except (OSError, AttributeError, RuntimeError):
            raise SchedulerLostError from None
        self._workers, self._last_listing = list(answer["workers"].values()), time.monotonic()
        on_gpu = [GPU in worker["resources"] for worker in self._workers]
        self.has_gpu |= any(on_gpu)
        if self.has_gpu in on_gpu:
            self._last_worker = self._last_listing

    def _check_wait_for_workers(self) -> None:
        waited = time.monotonic() - self._last_worker
        if self._is_given and waited > NO_WORKER_LIMIT:
            raise ServiceError(
                f"The Dask scheduler at {self._address} has had no {'GPU ' * self.has_gpu}worker "
                f"for {NO_WORKER_LIMIT // 60} minutes. Start one, and run again."
            )
        if waited > CONNECT_LIMIT and not self._has_warned:
            self._has_warned = True
            self._say(f"Waiting for workers to join {self._address}")

    def _connect(self) -> "Client":
        from distributed import Client

        self._connections += 1
        if self._connections == 1:
            self._start()
        elif self._connections > 1 + MAX_RECONNECTIONS:
            raise ServiceError(f"The Dask scheduler at {self._address} keeps failing. See its log.")
        if str(self._address).startswith("tls://") and not self._security:
            self._security = _configured_certificates()
        try:
            options = {"set_as_default": False, "timeout": CONNECT_LIMIT}
            client = Client(self._address, security=self._security, **options)
            self._list_workers(client)
        except (OSError, ValueError, TypeError, RuntimeError, SchedulerLostError) as error:
            raise ServiceError(self._explain(error)) from None
        self._last_worker = time.monotonic()
        return client

    def _start(self) -> None:
        from paretofuse.engine.services.cluster import local_cluster

        # Our errors say what went wrong; Dask would add a traceback for each lost connection.
        logger = logging.getLogger("distributed")
        self._resources.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        if self._file:
            cluster = self._resources.enter_context(elastic_cluster(self._file))
            self._address = cluster.scheduler_address
            self._security = getattr(cluster, "security", None)
        elif not self._address:
            local = self._resources.enter_context(local_cluster(self.size()))
            self._address, self._security, self._check_workers = local

    def _explain(self, error: Exception) -> str:
        if self._connections > 1:
            return (
                f"The Dask scheduler at {self._address} has gone. "
                "Finished work is kept: run again to go on."
            )
        advice = "Check the address, or leave out --scheduler to work on this machine."
        if self._is_given and str(self._address).startswith("tls://"):
            advice = (
                f"Check the address, and the certificates in Dask's distributed.comm.tls "
                f"settings ({error.__cause__ or error})."
            )
        return f"No Dask scheduler answers at {self._address}. {advice}"


def _configured_certificates() -> Any:
    from distributed import Security

    advice = "Name the certificates in Dask's distributed.comm.tls settings."
    try:
        if (security := Security()).get_connection_args("client")["ssl_context"]:
            return security
    except (OSError, ValueError) as error:
        advice = f"The certificates in Dask's distributed.comm.tls settings are unusable: {error}"
    raise ServiceError(f"The Dask scheduler needs TLS. {advice}")
