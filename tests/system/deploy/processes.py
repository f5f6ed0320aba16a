"""Servers as child processes, with their output kept for a failure's message."""

import random
import socket
import subprocess
from contextlib import suppress

import psutil

_taken = set()


def free_port():
    """Below the ports that the system hands out, as is SeaweedFS's twin 10,000 above it."""
    while True:
        port = random.SystemRandom().randrange(12_000, 22_000)
        if port not in _taken and _is_free(port) and _is_free(port + 10_000):
            _taken.add(port)
            return port


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


class Process:
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def family(self):
        if self.popen.poll() is not None:
            return []
        root = psutil.Process(self.popen.pid)
        return [root, *root.children(recursive=True)]

    def listens_at(self):
        """Its own and its children's addresses."""
        found = set()
        for process in self.family():
            with suppress(psutil.Error):
                sockets = process.net_connections("tcp")
                found |= {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}
        return found

    def tail(self):
        lines = self.log.read_text(errors="replace").splitlines()[-40:]
        return "\n".join([f"--- {self.log}", *lines])

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()
