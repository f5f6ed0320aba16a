"""Only this user can use the servers that we start, and read what they keep."""

import json
import os
import signal
import socket
import stat
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from distributed import Client, Security
from distributed.core import rpc
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from paretofuse.api.serving import _ending_with
from paretofuse.engine.services.cluster import create_security
from paretofuse.engine.services.local_server import LocalServer, prefect_folder, running_ui
from paretofuse.engine.services.server import server_for_run
from paretofuse.errors import ServiceError
from paretofuse.home import default_store
from tests.support import say, wait_for, write


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture(scope="module")
def client(scheduler):
    with Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)
        yield client


def test_the_scheduler_workers_and_nannies_answer_only_their_own_certificate(client, tmp_path):
    info, own = client.scheduler_info(), Security()
    worker, details = next(iter(info["workers"].items()))
    other = create_security(tmp_path)
    other.tls_ca_file = own.tls_ca_file  # it trusts the cluster, so any refusal is the cluster's
    anonymous = {"require_encryption": False}

    async def identity(address, arguments, timeout=0.3):
        async with rpc(address, connection_args=arguments, timeout=timeout) as server:
            return (await server.identity())["type"]

    roles = {"Scheduler": info["address"], "Worker": worker, "Nanny": details["nanny"]}
    for role, address in roles.items():
        assert client.sync(identity, address, own.get_connection_args("client"), 30) == role
        plain = address.replace("tls://", "tcp://")
        for attempt in (address, other.get_connection_args("client")), (plain, anonymous):
            with pytest.raises(OSError, match="before comm was established"):
                client.sync(identity, *attempt)
    key = Path(own.tls_client_key)
    assert (mode(key), mode(key.parent)) == (0o600, 0o700)


def test_the_clusters_http_ports_serve_nothing(client):
    info = client.scheduler_info()
    with httpx.Client(trust_env=False) as http:
        for server in info, *info["workers"].values():
            origin = f"http://127.0.0.1:{server['services']['dashboard']}"
            assert http.get(f"{origin}/sitemap.json").json() == {"paths": ["/sitemap.json"]}
            assert http.get(f"{origin}/health").status_code == 404


def test_the_prefect_api_answers_only_its_password(prefect_ui, prefect_api):
    assert prefect_api.post("/flow_runs/filter").status_code == 200
    with httpx.Client(base_url=prefect_ui, trust_env=False) as http:
        for login in None, ("paretofuse", "wrong"):
            assert http.post("/api/flow_runs/filter", auth=login).status_code == 401
            assert http.post("/api/flows/", json={"name": "x"}, auth=login).status_code == 401
        for page in "/sign-in", "/ui-settings":
            assert running_ui().password not in http.get(page).raise_for_status().text


@pytest.mark.parametrize("path", ["events/in", "events/out", "logs/out"])
def test_the_prefect_websockets_answer_only_its_password(prefect_ui, path):
    url = f"{prefect_ui.replace('http', 'ws')}/api/{path}"

    def answer(token):
        with connect(url, subprotocols=["prefect"], proxy=None) as websocket:
            websocket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(websocket.recv())["type"]

    assert answer(running_ui().password) == "auth_success"
    for token in None, "paretofuse:wrong":
        with pytest.raises(ConnectionClosed, match="policy violation"):
            answer(token)
    with pytest.raises(InvalidStatus, match="403"), connect(url, proxy=None):
        pass


def test_the_password_is_in_private_files_only(ui_output):
    server, folder = running_ui(), prefect_folder()
    secret = server.password.partition(":")[2]
    files = [path for path in folder.iterdir() if path.is_file()]
    holders = {path.name for path in files if secret.encode() in path.read_bytes()}
    assert holders == {"ui.toml", "sign-in.html"}
    assert mode(folder) == 0o700
    assert {mode(folder / name) for name in (*holders, "prefect.db")} == {0o600}
    shown = [ui_output, say("ui"), repr(server), *psutil.Process(server.pid).cmdline()]
    assert not [text for text in shown if secret in text]


def test_a_terminal_is_shown_the_link_that_signs_in(prefect_ui, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    link = running_ui().directions().split()[-1]
    assert link.startswith(prefect_ui)
    assert f'url={link}"' in (prefect_folder() / "sign-in.html").read_text()


def test_the_prefect_command_can_read_the_servers_profile(prefect_ui, monkeypatch):
    with server_for_run():
        from prefect.settings import Settings

        monkeypatch.setenv("PREFECT_PROFILES_PATH", str(prefect_folder() / "ui.toml"))
        api = Settings().api
    assert api.url == f"{prefect_ui}/api"
    assert api.auth_string.get_secret_value() == running_ui().password


def test_the_password_goes_to_our_server_alone(prefect_ui, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"{prefect_ui.replace('127.0.0.1', 'localhost')}/api/")
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    with server_for_run() as server:
        assert (server.api, server.local.pid) == (f"{prefect_ui}/api", running_ui().pid)
        assert "127.0.0.1" in os.environ["no_proxy"].split(",")
    monkeypatch.setenv("PREFECT_API_URL", "http://prefect.invalid/api")
    with server_for_run() as server:
        assert server.local is None


def test_a_remembered_port_that_another_process_holds_is_not_contacted(
    prefect_ui, tmp_path, monkeypatch
):
    server, profile = running_ui(), (prefect_folder() / "ui.toml").read_text()
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        moved = profile.replace(f"port = {server.port}", f"port = {other.getsockname()[1]}")
        write(prefect_folder() / "ui.toml", moved)
        assert running_ui() is None
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_run_whose_password_no_longer_works_says_that_its_server_has_gone(prefect_ui):
    gone = pytest.raises(ServiceError, match="has gone")
    with server_for_run() as server, gone, server.connected():
        httpx.post(f"{server.api}/flows/filter", trust_env=False).raise_for_status()


def test_serving_stops_when_its_server_gives_up_the_port(request):
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as in the command
    request.addfinalizer(lambda: signal.signal(signal.SIGTERM, before))
    with socket.create_server(("127.0.0.1", 0)) as port:
        server = LocalServer(os.getpid(), port.getsockname()[1], "user:secret")
        assert server.is_listening()
    with pytest.raises(ServiceError, match="server has ended") as ended, _ending_with(server):
        wait_for(lambda: False, "the interruption", seconds=10)
    assert isinstance(ended.value.__context__, KeyboardInterrupt)


def test_the_home_and_its_store_are_private_even_if_they_were_not(tmp_path, monkeypatch):
    monkeypatch.delenv("PARETOFUSE_STORE", raising=False)
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "home"))
    folders = [Path(default_store()), prefect_folder()]
    assert {mode(folder) for folder in (tmp_path / "home", *folders)} == {0o700}
    for folder in folders:
        folder.chmod(0o755)
    assert {mode(default_store()), mode(prefect_folder())} == {0o700}
