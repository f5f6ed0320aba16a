"""Time and the driver's memory against the number of clips, with corpus and store both on S3.

    ./run python -m benchmarks.s3_scale s3://bucket/prefix [--clips 5000 15000 50000]

The clips are generated and uploaded on first use. The cached rerun goes through a proxy that
counts requests, so AWS_ENDPOINT_URL must name a server that speaks plain HTTP.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.io import wavfile

from paretofuse.store import files
from paretofuse.store.backends import for_each
from tests.faults.proxy import through_proxy

RATE, SECONDS, CLIPS_A_FOLDER, SPEAKERS, CLASSES = 16_000, 0.3, 5000, 50, 4
EXPERIMENT = """
recipe = "baseline"
corpus = {{ manifest = "{clips}.csv", label = "label", group = "speaker" }}
modalities.audio = {{ extractor = "opensmile", feature_set = "IS09" }}
"""


def path_of(number):
    return f"clips/{number // CLIPS_A_FOLDER}/{number}.wav"


def clip(number):
    """A buzz whose pitch depends on its class, its speaker and chance."""
    rng, time = np.random.default_rng(number), np.arange(int(RATE * SECONDS)) / RATE
    pitch = 120 + 25 * (number % CLASSES) + number // CLASSES % SPEAKERS / 2 + rng.normal(0, 8)
    sound = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 5))
    file = io.BytesIO()
    wavfile.write(file, RATE, (5000 * (sound + rng.normal(0, 0.1, len(time)))).astype(np.int16))
    return file.getvalue()


def upload(root, clips):
    there = {entry.url for entry in files.entries(f"{root}/clips", deep=True)}
    missing = [n for n in range(clips) if f"{root}/{path_of(n)}" not in there]
    list(for_each(lambda n: files.write(f"{root}/{path_of(n)}", clip(n)), missing, at=root))
    numbers = np.arange(clips)
    columns = {"speaker": numbers // CLASSES % SPEAKERS, "label": numbers % CLASSES}
    manifest = pd.DataFrame({"file": map(path_of, numbers), **columns})
    files.write(f"{root}/{clips}.csv", manifest.to_csv(index=False).encode())
    files.write(f"{root}/{clips}.toml", EXPERIMENT.format(clips=clips).encode())


def measure(experiment, store):
    """The seconds, the driver's own peak memory in GB, and the run's summary."""
    with tempfile.TemporaryDirectory() as out:
        arguments = ["run", experiment, "--store", store, "--out", out]
        start, peak = time.perf_counter(), 0
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        driver = psutil.Popen([sys.executable, "-m", "paretofuse", *arguments], **quiet)
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                peak = max(peak, driver.memory_info().rss)
                driver.wait(0.05)
        summary = json.loads(Path(out, "summary.json").read_text())
    return time.perf_counter() - start, peak / 1e9, summary


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("root")
    parser.add_argument("--clips", type=int, nargs="+", default=[5000, 15_000, 50_000])
    options = parser.parse_args()
    for clips in options.clips:
        upload(options.root, clips)
        run = f"{options.root}/{clips}.toml", f"{options.root}/store-{uuid.uuid4().hex[:8]}"
        seconds, memory, summary = measure(*run)
        with through_proxy() as proxy:
            again, _, cached = measure(*run)
        media = sum(path.endswith(".wav") for _, path in proxy.requests)
        print(
            f"{summary['clips_extracted']} clips: {seconds:.0f} s, "
            f"{1000 * seconds / clips:.1f} ms a clip, driver {memory:.2f} GB. "
            f"Cached: {again:.1f} s, {cached['stages_computed']} stages, "
            f"{len(proxy.requests)} requests, {media} of them for media.",
            flush=True,
        )


if __name__ == "__main__":
    main()
