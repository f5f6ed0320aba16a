"""A Dask cluster on this machine, which listens on loopback and admits only its own certificate."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask.config
from distributed import LocalCluster, Security

from paretofuse.engine.services.child import child, last_lines
from paretofuse.engine.services.threads import ONE_THREAD
from paretofuse.engine.services.tls import NO_SCHEDULER_PAGES, NO_WORKER_PAGES, create_security
from paretofuse.errors import ServiceError


class Cluster(NamedTuple):
    address: str
    security: Security  # a client needs it to connect
    check: Callable[[], None]  # raises if no worker is left to wait for


@contextmanager
def local_cluster(n_workers: int) -> Iterator[Cluster]:
    """Yields at once; the workers join while other things start.

    They are programs of their own, because LocalCluster's would run the user's script again
    unless it had a `__main__` guard.
    """
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="paretofuse-"))
        stack.enter_context(dask.config.set({"temporary-directory": folder}))
        security = create_security(Path(folder))
        with dask.config.set(NO_SCHEDULER_PAGES):
            cluster = LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=False,
                protocol="tls://",
                security=security,
            )
        stack.enter_context(cluster)
        tls = security.get_tls_config_for_role("worker")
        arguments = [
            *("distributed.cli.dask_worker", cluster.scheduler_address),
            *("--nworkers", str(n_workers), "--nthreads", "1"),
            *("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *("--local-directory", folder, "--memory-limit", "0"),
            *("--tls-ca-file", tls["ca_file"], "--tls-cert", tls["cert"], "--tls-key", tls["key"]),
        ]
        environment = {
            **ONE_THREAD,
            **NO_WORKER_PAGES,
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "DASK_TEMPORARY_DIRECTORY": folder,
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false",
        }
        log = Path(folder, "log")
        workers = stack.enter_context(child(arguments, environment, log, patience=0))

        def check() -> None:
            if workers.poll() is not None:
                raise ServiceError(f"The local Dask workers have ended:\n{last_lines(log)}")

        yield Cluster(cluster.scheduler_address, security, check)
