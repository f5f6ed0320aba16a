"""Finding or starting the Prefect server that records a run. Prefect is imported late here."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.request import getproxies_environment

import httpx

from paretofuse.engine.services.local_server import (
    NO_TELEMETRY,
    LocalServer,
    local_server,
    prefect_folder,
    running_ui,
    user_interface,
)
from paretofuse.errors import ServiceError

RECORDING_PATIENCE = 8  # seconds without one more task run on record


@dataclass(frozen=True)
class Server:
    """The Prefect server that records a run."""

    api: str = field(repr=False)
    local: LocalServer | None = None  # None for the user's own, which has its own credentials
    is_ours: bool = False  # started for this command, and ended with it

    @property
    def address(self) -> str:
        """The API's address without any password, for showing to the user."""
        return str(httpx.URL(self.api).copy_with(username=None, password=None, query=None))

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Point Prefect at this server. Importing Prefect first overlaps the server's start."""
        from prefect import get_client, settings

        chosen: dict[Any, Any] = {settings.PREFECT_API_URL: self.api}
        if self.local:
            self.local.wait_until_up()
            chosen[settings.PREFECT_API_AUTH_STRING] = self.local.password
        if self.is_ours:  # it will not come back, and Prefect would wait a minute at every call
            chosen[settings.PREFECT_CLIENT_MAX_RETRIES] = 1
        with settings.temporary_settings(chosen), _quick_reconnection():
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
            except httpx.HTTPError as error:
                if not self._has_gone(error):
                    raise
                raise ServiceError(
                    f"The Prefect server at {self.address} has gone. "
                    "Finished work is kept: run again to go on."
                ) from None

    def _has_gone(self, error: BaseException | None) -> bool:
        """Return whether an error means that the server has ended or has a new password."""
        if self.local and isinstance(error, httpx.HTTPStatusError):
            return error.response.status_code == httpx.codes.UNAUTHORIZED
        return isinstance(error, httpx.TransportError)

    def wait_for_record(self, flow_run: str | None, n_tasks: int) -> None:
        """Wait until the server has recorded a run's tasks, which are lost if it ends first."""
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        if self._has_gone(sys.exception()):
            return
        # In a thread, because under a notebook's event loop they would return without waiting.
        with ThreadPoolExecutor(1) as thread:
            for queue in APILogWorker, EventsWorker:
                thread.submit(queue.drain_all, timeout=10).result()
        if not (self.local and self.is_ours and flow_run):
            return
        ended = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}
        query = {"flow_runs": {"id": {"any_": [flow_run]}}, "task_runs": {"state": ended}}
        recorded, last_news = -1, time.monotonic()
        login = httpx.BasicAuth(*self.local.password.split(":"))
        with suppress(httpx.HTTPError), httpx.Client(auth=login, trust_env=False) as http:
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
    """Yield the server in PREFECT_API_URL, or that of `paretofuse ui`, or else a new one."""
    # Prefect reads these when it is imported. Its log goes to the server, not over our bars.
    client = {
        "PREFECT_HOME": str(prefect_folder()),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    }
    with _environment(client | NO_TELEMETRY | dict(os.environ) | _bypassing_proxies()):
        given, ui = os.environ.get("PREFECT_API_URL", ""), running_ui()
        if ui and given.replace("//localhost:", "//127.0.0.1:").rstrip("/") in ("", ui.api):
            yield Server(ui.api, ui)
        elif given:
            yield Server(given)
        else:
            own = local_server(0, with_ui=False) if ui_port is None else user_interface(ui_port)
            with own as local:
                yield Server(local.api, local, is_ours=True)


@contextmanager
def _quick_reconnection() -> Iterator[None]:
    """Keep Prefect from trying each waiting event for seconds at exit, once its server has gone.

    Its first three attempts have no pause between them. An event that fails them all is kept, and
    sent with the next one if the server is back.
    """
    from prefect.events.clients import PrefectEventsClient
    from prefect.events.worker import EventsWorker, emit_events_to_cloud

    if not emit_events_to_cloud():
        EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=3)
    try:
        yield
    finally:
        EventsWorker.set_client_override(None)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """Set these variables, and afterwards undo all that the run has changed in the environment."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _bypassing_proxies() -> dict[str, str]:
    """Return the variable that keeps a web proxy from being sent the local server's password."""
    proxies = getproxies_environment()
    exempt = proxies.pop("no", "localhost")
    return {"no_proxy": f"{exempt},127.0.0.1"} if proxies and exempt != "*" else {}
