"""Wall time and peak memory of a command together with every process that it starts.

./run python -m benchmarks.command paretofuse run experiment.toml
"""

import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    # Peak resident gigabytes. In the sum, shared libraries count once for each process.
    own: float
    together: float
    output: str


def measure(arguments, folder=None, environment=None):
    own, together, ended = [0], [0], Event()

    def watch(root):
        with suppress(psutil.NoSuchProcess):
            while not ended.wait(0.25):
                own.append(_resident(root))
                together.append(own[-1] + sum(map(_resident, root.children(recursive=True))))

    with TemporaryFile("w+") as log:
        start, streams = time.perf_counter(), {"stdout": log, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            [*map(str, arguments)], cwd=folder, env=environment, **streams
        ) as ran:
            Thread(target=watch, args=[psutil.Process(ran.pid)]).start()
        seconds = time.perf_counter() - start
        ended.set()
        log.seek(0)
        output = log.read()
    if ran.returncode:
        raise RuntimeError(f"{arguments} failed:\n{output}")
    return Cost(seconds, max(own) / 1e9, max(together) / 1e9, output)


def _resident(process):
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


if __name__ == "__main__":
    cost = measure(sys.argv[1:])
    print(f"{cost.output}{cost.seconds:.1f} s, {cost.own:.2f} GB, in all {cost.together:.2f} GB")
