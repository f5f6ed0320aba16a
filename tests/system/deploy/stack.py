"""The compose file's services as plain processes, each with the file's command and environment.

Only what a container would give is put in its place: every host is 127.0.0.1, every port a free
one, and every volume and home a folder of its own.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import ChainMap, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import s3fs

from tests.support import program, write
from tests.system.deploy.files import DEPLOY, variables
from tests.system.deploy.processes import Process, free_port

START_LIMIT = 240  # seconds
PORT = r"(?:(?<=:)|(?<=port=)|^)(\d{4})\b"
QUIET = [
    "AWS_EC2_METADATA_DISABLED",
    "DO_NOT_TRACK",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY",
    "PREFECT_SERVER_ANALYTICS_ENABLED",
]
# Prefect's own pace would have a test wait up to a minute for each run.
BRISK = {
    "PREFECT_WORKER_QUERY_SECONDS": "1",
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "1",
    "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "2",
}


def filesystem(environment):
    return s3fs.S3FileSystem(
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        key=environment["AWS_ACCESS_KEY_ID"],
        secret=environment["AWS_SECRET_ACCESS_KEY"],
        use_listings_cache=False,
    )


class Stack(ExitStack):
    def __init__(self, services, secrets, folder):
        super().__init__()
        self.services, self.secrets, self.folder = services, secrets, folder
        self.passwords = variables(secrets / ".env")
        self.ports = defaultdict(free_port)  # by the number in the file
        self.containers = defaultdict(list)

    def up(self, *names):
        """Start services with those that they depend on, side by side, and wait for them all."""
        starts = {}

        def start(name):
            if name not in starts:
                needs = [start(need) for need in self.services[name].get("depends_on", {})]
                starts[name] = threads.submit(self._start, name, needs)
            return starts[name]

        with ThreadPoolExecutor(len(self.services)) as threads:
            for started in [start(name) for name in names or self.services]:
                started.result()

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[str(port)]}"

    def s3_environment(self, user):
        return {
            "AWS_ENDPOINT_URL": self.url(8333),
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": self.passwords[f"S3_{user.upper()}_SECRET"],
        }

    def logs(self):
        return "\n".join(each.process.tail() for all in self.containers.values() for each in all)

    def _start(self, name, needs):
        for need in needs:
            need.result()
        for replica in range(self.services[name].get("deploy", {}).get("replicas", 1)):
            container = (Postgres if name == "postgres" else Container)(self, name, replica)
            container.start()
            self.containers[name].append(container)
        for container in self.containers[name]:
            container.wait()


class Container:
    user = None

    def __init__(self, stack, name, replica):
        self.stack, self.name, self.service = stack, name, stack.services[name]
        self.folder = stack.folder / f"{name}-{replica + 1}"
        self.home = self.folder / "home"
        (self.home / "tmp").mkdir(parents=True)
        self.paths = {"/opt/deploy": DEPLOY, "/run/secrets": self.folder / "secrets"}
        self.paths["/home/paretofuse"] = self.home
        for secret in self.service.get("secrets", []):
            key = (stack.secrets / "tls" / secret["source"]).read_bytes()
            write(self.folder / "secrets" / secret["source"], key)
        for volume in self.service.get("volumes", []):
            source = Path(volume["source"]) if volume["type"] == "bind" else self.folder / "volume"
            self.paths.setdefault(volume["target"], source).mkdir(exist_ok=True)
        # Further replicas need other numbers for the ports that they open on their own loopback.
        own = (
            re.findall(r"127\.0\.0\.1:(\d+)", " ".join(self.service["command"])) if replica else []
        )
        self.ports = ChainMap({port: free_port() for port in own}, stack.ports)
        self.environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            **{name: os.environ[name] for name in QUIET},
            **BRISK,
            **{
                key: value if key.startswith("POSTGRES_") else self.translate(value)
                for key, value in self.service.get("environment", {}).items()
            },
        }

    def translate(self, text):
        hosts = "|".join(["0.0.0.0", *self.stack.services]).replace(".", r"\.")
        text = re.sub(rf"(?:^|(?<=//)|(?<==))(?:{hosts})(?=:|$)", "127.0.0.1", text)
        text = re.sub(PORT, lambda port: str(self.ports[port[0]]), text)
        paths = rf"(?:^|(?<==))(?:{'|'.join(self.paths)})\b"
        return re.sub(paths, lambda path: str(self.paths[path[0]]), text)

    def command(self, words):
        return [words[0], *map(self.translate, words[1:])]

    def start(self):
        if self.name == "seaweedfs":
            program("weed"), program("curl")
            self.stack.callback(self._remove_sockets)
        command = self.command((self.service["entrypoint"] or []) + self.service["command"])
        if self.name == "dask-worker":
            command.append("--host=127.0.0.1")  # its default is every address
        options = {"cwd": self.home, "env": self.environment, "user": self.user}
        self.process = self.stack.enter_context(Process(command, self.folder / "log", **options))

    def wait(self):
        """Until its health check passes or, if it has none, until it has ended well."""
        if "healthcheck" not in self.service:
            assert self.process.popen.wait(START_LIMIT) == 0, self.process.tail()
            return
        check = self.command(self.service["healthcheck"]["test"][1:])
        deadline = time.monotonic() + START_LIMIT
        while subprocess.run(check, env=self.environment, capture_output=True).returncode:
            assert self.process.popen.poll() is None, self.process.tail()
            assert time.monotonic() < deadline, self.process.tail()
            time.sleep(1)

    def _remove_sockets(self):
        """SeaweedFS puts them in /tmp, whatever TMPDIR says."""
        for port in self.stack.ports.values():
            for number in port, port + 10_000:
                for file in Path("/tmp").glob(f"seaweedfs-*-{number}.sock"):
                    file.unlink()


class Postgres(Container):
    """Also does the image's part, which is to make the user and the database."""

    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to be root

    def start(self):
        # Not in pytest's folder, which only its owner may enter.
        self.home = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        if self.user:
            shutil.chown(self.home, self.user)
        self.environment |= {"PGDATA": str(self.home / "data"), "HOME": str(self.home)}
        user, database = self.environment["POSTGRES_USER"], self.environment["POSTGRES_DB"]
        password = write(self.home / "password", self.environment["POSTGRES_PASSWORD"])
        password.chmod(0o644)
        run = partial(
            subprocess.run, cwd=self.home, env=self.environment, user=self.user, check=True
        )
        options = f"--username={user}", f"--pwfile={password}", "--auth=scram-sha-256"
        run([program("initdb"), *options, "--encoding=UTF8", "--no-sync"])
        run(["postgres", "--single", "postgres"], input=f"CREATE DATABASE {database}".encode())
        with (self.home / "data/postgresql.conf").open("a") as settings:
            settings.write("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
        super().start()
        self.stack.callback(self._stop)

    def _stop(self):
        """A kill would leave its shared memory behind."""
        self.process.popen.send_signal(signal.SIGQUIT)
        self.process.popen.wait(30)
