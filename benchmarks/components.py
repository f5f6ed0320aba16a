"""Every extractor, learner and fusion rule on one core, at a usual size and at ten times that."""

import os

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.bench import seven_classes, timed
from paretofuse.corpus.crickets import write_crickets
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.extraction import InMemory, extract_file
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
from paretofuse.testing.contracts import noisy_members
from paretofuse.testing.synthetic import encode_clip
from tests.support import tone
from tests.unit.features.recordings import HEAD_AND_BODY, built, edf_file, heartbeats, moving
from tests.unit.fusion.members import build

SECONDS, SAMPLES, FEATURES, GROUPS = 3, 500, 200, 10
NEEDS = {
    "audio-embedding": {"model": "openai/whisper-tiny"},
    "face-embedding": {"model": "facebook/dinov2-small"},
    "landmarks": {"model": os.environ.get("PARETOFUSE_FACE_MESH")},
    "biosignal": {"signal": "ecg"},
    "clip-sequence": {"frame_rate": 30},
    "biosignal-windows": {"signal": "ecg"},
}


def recording(bench, name, seconds):
    if name.startswith("biosignal"):
        return edf_file(ECG=heartbeats(70, 10 * seconds)[0])
    if name == "pulses":
        write_crickets(str(folder := bench.scratch / f"{seconds}"), 1, 1, seconds=seconds)
        return next(folder.glob("wav/*")).read_bytes()
    if ".csv" in EXTRACTORS[name].suffixes:
        names = [f"{axis}{point}" for point in range(60) for axis in "xy"] + ["AU01_r", "AU02_r"]
        steps = np.random.default_rng(0).random((1 if name == "clip-table" else 30 * seconds, 122))
        table = pd.DataFrame(steps, columns=names).iloc[:, : 120 if name == "markers" else None]
        return table.to_csv(index=False).encode()
    frames = [frame for _ in range(seconds) for frame in moving(HEAD_AND_BODY, 10, speed=1)]
    return encode_clip(frames, tone(seconds))


def extracting(bench, name, times):
    extractor = built(name, **NEEDS.get(name, {}))[1]
    clip = InMemory("clip", recording(bench, name, SECONDS * times))
    return lambda: extract_file(extractor, clip)


def learning(bench, name, times):
    settings = LEARNERS.parse({"learner": name, "inputs": ["any"]})
    x, y = seven_classes(SAMPLES * times, 1024 if settings.takes == "images" else FEATURES)
    x = x.reshape(
        {"images": (-1, 1, 32, 32), "sequences": (-1, 20, 10)}.get(settings.takes, x.shape)
    )
    groups = {"groups": np.arange(len(y)) % GROUPS} if settings.fuzzy else {}
    return lambda: settings.build().fit(x, y, **groups).predict_proba(x)


def fusing(bench, name, times):
    profiles, y = noisy_members(np.random.default_rng(0), 7, SAMPLES * times)
    return lambda: build(name).fit(profiles, y, np.arange(len(y)) % GROUPS).fuse(profiles)


def rows(bench):
    extractors = [name for name in EXTRACTORS.names() if issubclass(EXTRACTORS[name], ClipSettings)]
    kinds = [
        ("Extractor", [n for n in extractors if all(NEEDS.get(n, {}).values())], extracting),
        ("Learner", LEARNERS.names(), learning),
        ("Rule", RULES.names(), fusing),
    ]
    for kind, names, prepare in kinds:
        for name in (name for name in names if bench.wants(f"{kind} {name}")):
            small, large = (prepare(bench, name, times) for times in (1, 10))
            small()  # pays for the imports, whose thread pools the limit then finds
            with threadpool_limits(1):
                usual, tenfold = timed(small)[0], timed(large)[0]
            yield {
                kind: f"`{name}`",
                "ms": f"{1000 * usual:.1f}",
                "Ten times the input": f"{1000 * tenfold:.0f}",
                "Growth": f"{tenfold / usual:.0f}×",
            }
