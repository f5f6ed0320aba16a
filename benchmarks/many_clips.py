"""Time and the driver's memory against the number of clips, and a retrain after 100 are added.

With --s3, corpus and store lie there. The cached rerun then goes through a proxy that counts
requests, so AWS_ENDPOINT_URL must name a server that speaks plain HTTP.
"""

import io
import uuid
from contextlib import nullcontext

import numpy as np
import pandas as pd
from scipy.io import wavfile

from paretofuse.store import files
from paretofuse.store.files import for_each
from tests.system.faults.proxy import through_proxy

RATE, SECONDS, CLIPS_A_FOLDER, SPEAKERS, CLASSES = 16_000, 0.3, 5000, 50, 4
SIZES, ADDED = (4000, 40_000), 100
EXPERIMENT = """
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "label", group = "speaker" }
modalities.audio = { extractor = "opensmile", feature_set = "IS09" }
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
    files.write(f"{root}/manifest.csv", manifest.to_csv(index=False).encode())
    files.write(f"{root}/clips.toml", EXPERIMENT.encode())


def rows(bench):
    assert bench.server
    root = bench.s3 or str(bench.scratch)
    for clips in (size for size in SIZES if bench.wants(f"{size} clips")):
        arguments = f"{root}/clips.toml", "--store", f"{root}/store-{uuid.uuid4().hex[:8]}"
        upload(root, clips)
        extracted, trained = (bench.paretofuse(verb, *arguments) for verb in ("extract", "run"))
        with through_proxy() if bench.s3 else nullcontext() as proxy:
            cached = bench.paretofuse("run", *arguments)
        upload(root, clips + ADDED)
        retrained = bench.paretofuse("run", *arguments)
        assert f" {ADDED} clips extracted" in retrained.output
        costs = {"`extract`": extracted, "then `run`": trained, "again": cached}
        costs[f"after {ADDED} more"] = retrained
        row = {name: f"{cost.seconds:.1f} s, {cost.own:.2f} GB" for name, cost in costs.items()}
        if proxy:
            media = sum(path.endswith(".wav") for _, path in proxy.requests)
            row["Requests when cached; for media"] = f"{len(proxy.requests)}; {media}"
        yield {"Clips": clips, **row}
