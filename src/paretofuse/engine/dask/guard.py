"""What every Dask task goes through on its worker: the same code, the same store, a time limit."""

import os
import pickle
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from threading import Event, Thread
from typing import Any

from paretofuse.engine.code import package_digest
from paretofuse.engine.worker import mismatch_error
from paretofuse.errors import ServiceError
from paretofuse.numerics import keep_freed_memory, use_one_thread
from paretofuse.store import files

GRACE = 3  # seconds that a cancelled task gets to finish by itself


def run(package: str, lease: str, time_limit: float, pickled_call: bytes) -> Any:
    """Check that this worker has the driver's code and store, then unpickle and make the call."""
    if package != package_digest():
        raise mismatch_error("version of paretofuse than this command")
    _require_store(lease)
    _prepare_process()
    with _watched(time_limit):
        return pickle.loads(pickled_call)()


@lru_cache(64)
def _require_store(lease: str) -> None:
    if files.entry(lease) is None:
        raise ServiceError(
            f"A Dask worker on {socket.gethostname()} does not see the store "
            f"{lease.rpartition('/leases/')[0]}. Use an s3:// URL, or a folder that all share."
        )


@cache
def _prepare_process() -> None:
    use_one_thread()
    keep_freed_memory()


@contextmanager
def _watched(time_limit: float) -> Iterator[None]:
    """End this process if its task hangs or is cancelled, since a thread cannot be killed."""
    from distributed import get_worker

    worker, done = get_worker(), Event()
    task, deadline = worker.state.tasks[worker.get_current_task()], time.monotonic() + time_limit

    def watch() -> None:
        while not done.wait(min(1, time_limit)):
            # With no nanny to start it again, the worker is worth more than the time saved.
            unwanted = worker.nanny and task.state == "cancelled" and not done.wait(GRACE)
            if unwanted or time.monotonic() > deadline:
                why = "was cancelled" if unwanted else f"ran for over {time_limit:g} s"
                print(f"Ending this worker: {task.key} {why}.", file=sys.stderr, flush=True)
                os._exit(1)

    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
