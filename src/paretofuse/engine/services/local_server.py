"""Starting a Prefect server that only this user can use, and finding one that is running.

Each start makes a new password, so one that is left in a browser or a file opens nothing later.
"""

import secrets
import socket
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import tomlkit
from filelock import FileLock

from paretofuse.engine.services.child import child, last_lines
from paretofuse.errors import ServiceError
from paretofuse.home import local_home, private_folder, write_private

START_LIMIT = 180  # seconds; a first start on a busy laptop builds the whole database
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
PROFILE_FILE, SIGN_IN_FILE = "ui.toml", "sign-in.html"


@dataclass(frozen=True)
class LocalServer:
    """A Prefect server on this machine, and how to sign in to it."""

    pid: int
    port: int
    password: str = field(repr=False)  # "user:secret", which Prefect calls an auth string
    wait_until_up: Callable[[], None] = lambda: None

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def api(self) -> str:
        return f"{self.origin}/api"

    @property
    def sign_in_link(self) -> str:
        return f"{self.origin}/sign-in#{self.password}"

    def is_listening(self) -> bool:
        """Return whether our own process holds the port, and not another user's."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            return process.username() == psutil.Process().username() and any(
                each.status == psutil.CONN_LISTEN and each.laddr == ("127.0.0.1", self.port)
                for each in process.net_connections("tcp4")
            )
        return False

    def directions(self) -> str:
        """Say how to open the UI. Output that is not a terminal may be a log, so has no secret."""
        if sys.stdout.isatty():
            return f"The Prefect UI is at {self.sign_in_link}"
        page = prefect_folder() / SIGN_IN_FILE
        return f"The Prefect UI is at {self.origin} and this link signs you in: {page.as_uri()}"


def prefect_folder() -> Path:
    """Return the private folder of the local server's database and password."""
    folder = local_home() / "prefect"
    try:
        return private_folder(folder)
    except OSError as error:
        raise ServiceError(
            f"Cannot make {folder} a private folder: {error.strerror}. "
            "Set PARETOFUSE_HOME to a writable folder of your own."
        ) from None


def running_ui() -> LocalServer | None:
    """Find the server of a running `paretofuse ui` or `serve`, without connecting to any port."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        saved = tomllib.loads((prefect_folder() / PROFILE_FILE).read_text())
        password = saved["profiles"]["paretofuse"]["PREFECT_API_AUTH_STRING"]
        server = LocalServer(saved["pid"], saved["port"], password)
        if server.is_listening():
            return server
    return None


@contextmanager
def user_interface(port: int) -> Iterator[LocalServer]:
    """Start a server with the UI, which this user's runs use for as long as it is up."""
    with local_server(port, with_ui=True) as server, ExitStack() as stack:
        server.wait_until_up()
        # It is written as a Prefect profile, so that the `prefect` command can read it too.
        settings = {"PREFECT_API_URL": server.api, "PREFECT_API_AUTH_STRING": server.password}
        profile = {"pid": server.pid, "port": server.port, "active": "paretofuse"}
        texts = {
            SIGN_IN_FILE: f'<meta http-equiv="refresh" content="0; url={server.sign_in_link}">',
            PROFILE_FILE: tomlkit.dumps(profile | {"profiles": {"paretofuse": settings}}),
        }
        for name, text in texts.items():
            write_private(path := prefect_folder() / name, text)
            stack.callback(path.unlink, missing_ok=True)
        yield server


@contextmanager
def local_server(port: int, with_ui: bool) -> Iterator[LocalServer]:
    """Start a server, and yield at once so that other work overlaps. Port 0 takes a free one."""
    folder, port = prefect_folder(), _free_port(port)
    origin, password = f"http://127.0.0.1:{port}", f"paretofuse:{secrets.token_hex(24)}"
    log, built = folder / f"server-{port}.log", folder / "database-built"
    environment = NO_TELEMETRY | {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_ENABLED": str(with_ui),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui-files"),
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{origin},http://localhost:{port}",
    }
    arguments = ["paretofuse.engine.services.prefect_app", str(port)]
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
            while not server.is_listening():  # it opens the port once the database is ready
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(
                        f"The local Prefect server did not start:\n{last_lines(log)}\n"
                        f"Deleting {folder} resets it, and loses only the history of runs."
                    )
                time.sleep(0.1)
            built.touch()
            lock.release()

        server = LocalServer(process.pid, port, password, wait_until_up)
        yield server


def _free_port(port: int) -> int:
    """Return this port if it is free, or any free one for 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise ServiceError(f"Cannot use port {port}: {error.strerror}. Choose another.") from None
