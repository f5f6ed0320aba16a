"""Wall time and peak memory of a command together with every process that it starts.

./run python benchmarks/command.py paretofuse run experiment.toml
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def resident_bytes(root):
    """Summed over the family, so shared libraries count once for each process."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total


def main():
    start, peak = time.perf_counter(), 0
    command = psutil.Popen(sys.argv[1:])
    while command.poll() is None:
        peak = max(peak, resident_bytes(command))
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            command.wait(0.2)
    print(f"{time.perf_counter() - start:.1f} s, peak {peak / 1e9:.2f} GB resident")
    return command.wait()


if __name__ == "__main__":
    sys.exit(main())
