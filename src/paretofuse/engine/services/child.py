"""Helper processes that end with the command, even if the command is killed outright.

Run as a program, this executes a module and watches its own standard input: a pipe whose other
end closes when the parent dies.
"""

import gc
import os
import runpy
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def child(
    arguments: list[str], environment: Mapping[str, str], log: Path, patience: float
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m ARGUMENTS`. It gets `patience` seconds to end before it is killed."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *arguments],
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C reaches only us, and we end things in order
        )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                _end(process.pid, patience)


def last_lines(log: Path) -> str:
    """Return the end of a helper's log, for an error message."""
    return "\n".join(log.read_text(errors="replace").splitlines()[-15:])


def _end(pid: int, patience: float) -> None:
    root = psutil.Process(pid)
    family = [root, *root.children(recursive=True)]
    try:
        if patience:
            root.terminate()
            psutil.wait_procs([root], timeout=patience)
    finally:
        # The parent goes first, or it would replace its children. We go last, if we are one.
        for process in sorted(family, key=lambda each: each.pid == os.getpid()):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _end(os.getpid(), patience=0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(700, 10, 100)  # full collections slow a server's start by half a second
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
