"""A Dask scheduler and workers as separate processes, any of which can be killed."""

import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from paretofuse.engine.services.child import child
from tests.support import free_port, wait_for

ROOT = Path(__file__).parents[3]
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    def __init__(self, folder, scheme="tcp", environment=None):
        super().__init__()
        self.folder, self.port, self._environment = folder, free_port(), environment or {}
        self.address = f"{scheme}://127.0.0.1:{self.port}"
        self.scheme, self.nannies, self._n_started = scheme, [], 0

    def start(self, n_workers):
        arguments = ["--port", str(self.port), "--protocol", self.scheme]
        self.scheduler = self._spawn("dask_scheduler", *arguments)
        for _ in range(n_workers):
            self.add_worker()
        wait_for(self._listens, "the scheduler")
        return self

    def add_worker(self, *options, **environment):
        """Under a nanny, which starts it again when it dies."""
        options = "--nthreads", "1", "--memory-limit", "0", *options
        self.nannies.append(self._spawn("dask_worker", self.address, *options, **environment))
        return self.nannies[-1]

    def workers(self):
        """The processes that compute."""
        found = []
        for nanny in self.nannies:
            with suppress(psutil.NoSuchProcess):
                found += [p for p in nanny.children() if "spawn_main" in " ".join(p.cmdline())]
        return found

    def remove(self, nanny):
        self.nannies.remove(nanny)
        with suppress(psutil.NoSuchProcess):
            for process in [nanny, *nanny.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def lose_scheduler(self):
        """Dask's workers do not outlive their scheduler."""
        self.scheduler.kill()
        for nanny in list(self.nannies):
            self.remove(nanny)

    def _spawn(self, program, *arguments, **environment):
        self._n_started += 1
        own = self.folder / f"{program}-{self._n_started}"
        own.mkdir(parents=True)
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = {"PYTHONPATH": path, "TMPDIR": own, **self._environment, **environment}
        arguments = [f"distributed.cli.{program}", *arguments, *QUIET]
        variables = {name: str(value) for name, value in environment.items()}
        return psutil.Process(self.enter_context(child(arguments, variables, own / "log", 0)).pid)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
