"""Wall time and peak memory of a command together with every process that it starts.

./run python benchmarks/command.py paretofuse run experiment.toml
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def resident_bytes(root):
    """Of each process in the family. In their sum, shared libraries count once for each."""
    sizes = [0]
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                sizes.append(process.memory_info().rss)
    return sizes


def main():
    start, peak, largest = time.perf_counter(), 0, 0
    command = psutil.Popen(sys.argv[1:])
    while command.poll() is None:
        sizes = resident_bytes(command)
        peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            command.wait(0.2)
    print(f"{time.perf_counter() - start:.1f} s, peak {peak / 1e9:.2f} GB resident")
    print(f"The largest process peaks at {largest / 1e9:.2f} GB")
    return command.wait()


if __name__ == "__main__":
    sys.exit(main())
