"""Finding or starting the Prefect server that records a run. Prefect is imported late here."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx
import psutil
from filelock import FileLock

from paretofuse.errors import ServiceError
from paretofuse.home import local_home
from paretofuse.services.child import child, last_lines

START_LIMIT = 180  # seconds; a first start on a busy laptop builds the whole database
RECORDING_PATIENCE = 8  # seconds without one more task run on record
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@dataclass(frozen=True)
class Server:
    api: str
    is_ours: bool = False  # started for this command, and ended with it
    wait_until_up: Callable[[], None] = lambda: None
    is_running: Callable[[], bool] = lambda: True

    @property
    def address(self) -> str:
        """Fit to be shown: without any password."""
        return str(httpx.URL(self.api).copy_with(username=None, password=None, query=None))

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Point Prefect at this server. Importing Prefect first overlaps the server's start."""
        from prefect import get_client, settings

        self.wait_until_up()
        chosen: dict[Any, Any] = {settings.PREFECT_API_URL: self.api}
        if self.is_ours:  # it will not come back, and Prefect would wait a minute at every call
            chosen[settings.PREFECT_CLIENT_MAX_RETRIES] = 1
        with settings.temporary_settings(chosen):
            try:
                with get_client(sync_client=True) as client:
                    client.read_flows(limit=1)
            except httpx.HTTPError as error:
                refused = isinstance(error, httpx.HTTPStatusError)
                raise ServiceError(
                    f"The Prefect server at {self.address} "
                    f"{'refuses us' if refused else 'does not answer'}. Check PREFECT_API_URL and "
                    "its credentials, or unset it to use a local server."
                ) from None
            try:
                yield
            except httpx.TransportError:
                raise ServiceError(
                    f"The Prefect server at {self.address} has gone. "
                    "Finished work is kept: run again to go on."
                ) from None

    def wait_for_record(self, flow_run: str | None, n_tasks: int) -> None:
        """Task runs reach the database a little later, and are lost if the server ends first."""
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        if isinstance(sys.exception(), httpx.TransportError):
            # The server has gone, and at exit Prefect would try each waiting item for seconds.
            kinds: list[Any] = [APILogWorker, EventsWorker]
            for service in [each for kind in kinds for each in kind._instances.values()]:
                service._queue.queue.clear()
            return
        # In a thread, because under a notebook's event loop they would return without waiting.
        with ThreadPoolExecutor(1) as thread:
            for queue in APILogWorker, EventsWorker:
                thread.submit(queue.drain_all, timeout=10).result()
        if not (self.is_ours and flow_run):
            return
        ended = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
        query = {"flow_runs": {"id": {"any_": [flow_run]}}, "task_runs": {"state": ended}}
        recorded, last_news = -1, time.monotonic()
        with suppress(httpx.HTTPError), httpx.Client(trust_env=False) as http:
            while time.monotonic() < last_news + RECORDING_PATIENCE:
                count = (
                    http.post(f"{self.api}/task_runs/count", json=query).raise_for_status().json()
                )
                if count >= n_tasks:
                    return
                if count > recorded:
                    recorded, last_news = count, time.monotonic()
                time.sleep(0.1)


@contextmanager
def server_for_run(ui_port: int | None = None) -> Iterator[Server]:
    """The server in PREFECT_API_URL, or that of `paretofuse ui`, or else one of our own."""
    # Prefect reads these when it is imported. Its log goes to the server, not over our bars.
    client = {"PREFECT_HOME": str(_folder()), "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    client["PREFECT_LOGGING_INTERNAL_LEVEL"] = "CRITICAL"
    with patch.dict(os.environ, client | NO_TELEMETRY | dict(os.environ)):
        if api := os.environ.get("PREFECT_API_URL") or running_ui():
            yield Server(api)
        else:
            own = _local_server(0, with_ui=False) if ui_port is None else user_interface(ui_port)
            with own as server:
                yield server


@contextmanager
def user_interface(port: int) -> Iterator[Server]:
    """A server with the UI, which runs on this machine use for as long as it is up."""
    with _local_server(port, with_ui=True) as server:
        server.wait_until_up()
        note = _folder() / "ui"
        note.write_text(f"{os.getpid()} {server.api}")
        try:
            yield server
        finally:
            note.unlink(missing_ok=True)


def running_ui() -> str | None:
    with suppress(FileNotFoundError, ValueError):
        pid, api = (_folder() / "ui").read_text().split()
        if psutil.pid_exists(int(pid)) and _is_healthy(api):
            return api
    return None


def _is_healthy(api: str) -> bool:
    try:
        # Plain HTTP on loopback: loading certificates would take longer than the call.
        return httpx.get(f"{api}/health", trust_env=False, verify=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def _local_server(port: int, with_ui: bool) -> Iterator[Server]:
    folder, port = _folder(), _free_port(port)
    origin, log = f"http://127.0.0.1:{port}", folder / f"server-{port}.log"
    api, built = f"{origin}/api", folder / "database-built"
    environment = NO_TELEMETRY | {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": api,
        "PREFECT_SERVER_UI_ENABLED": str(with_ui),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui-files"),
        # By default any web page that the user opens could call the API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{origin},http://localhost:{port}",
    }
    arguments = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with ExitStack() as stack:
        # Two servers must not build the database at once, nor one go on from a half-built one.
        lock = FileLock(folder / "start.lock")
        lock.acquire()
        stack.callback(lock.release)
        if not built.exists():
            for part in folder.glob("prefect.db*"):
                part.unlink()
        stack.callback(log.unlink, missing_ok=True)
        process = stack.enter_context(child(arguments, environment, log, patience=5))

        def wait_until_up() -> None:
            deadline = time.monotonic() + START_LIMIT
            while not _is_healthy(api):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(
                        f"The local Prefect server did not start:\n{last_lines(log)}\n"
                        f"Deleting {folder} resets it, and loses only the history of runs."
                    )
                time.sleep(0.1)
            built.touch()
            lock.release()

        yield Server(api, True, wait_until_up, is_running=lambda: process.poll() is None)


def _folder() -> Path:
    folder = local_home() / "prefect"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ServiceError(
            f"Cannot create {folder}: {error.strerror}. Set PARETOFUSE_HOME to a writable folder."
        ) from None
    return folder


def _free_port(port: int) -> int:
    """This port, or any free one for 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise ServiceError(f"Cannot use port {port}: {error.strerror}. Choose another.") from None
