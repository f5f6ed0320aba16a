"""Builders of small corpora and experiments, and helpers for real processes."""

import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import av
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from typer.testing import CliRunner

from paretofuse.cli.commands import app
from paretofuse.engine.executor import InlineExecutor
from paretofuse.runs.plans import plan_training
from paretofuse.runs.run import Run
from paretofuse.store.artifacts import Store

CLIP_EXPERIMENT = """
name = "clips"
recipe = "paper"
corpus = { manifest = "corpus/manifest.csv", label = "emotion", group = "speaker" }
modalities.audio = { extractor = "opensmile", feature_set = "IS09" }
modalities.markers = { extractor = "markers", column = "markers", origin = 0 }
modalities.frames = { extractor = "frames", size = 16, crop = "centre" }
search = { population = 16, generations = 4, epochs = 30 }
learners.pareto-ensemble = { components = 4, hidden = [2, 9], epochs = [10, 73] }
learners.cnn = { epochs = 2, generations = 1 }
"""

TABLE_EXPERIMENT = """
name = "tables"
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "label", group = "speaker" }
modalities.left = { extractor = "table", path = "left.csv" }
modalities.right = { extractor = "table", path = "right.csv" }
search = { population = 16, generations = 4, epochs = 30 }
learners.pareto-ensemble = { hidden = [2, 9], epochs = [10, 41] }
"""

AWKWARD_LABELS = {
    "a": "<img src=http://127.0.0.1:9/x onerror=alert(1)></svg><script>alert(1)</script>",
    "b": "=1+1",
    "c": "$x^2$ | *and* [a](b) " + "long" * 40,
    "d": "怒り غضب Ärger",
}


def clip_experiment(folder, clips):
    shutil.copytree(clips, folder / "corpus")
    return write(folder / "experiment.toml", CLIP_EXPERIMENT)


def table_experiment(folder, speakers=4, per_speaker=24, width=6):
    """Four classes, of which the left table tells one bit and the right table the other."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    number = np.arange(speakers * per_speaker)
    ids, labels, groups = [f"{n:04d}" for n in number], number % 4, number // per_speaker
    manifest = {
        "id": ids,
        "speaker": [f"s{g}" for g in groups],
        "label": np.array([*"abcd"])[labels],
    }
    pd.DataFrame(manifest).to_csv(folder / "manifest.csv", index=False)
    for name, bit in ("left", labels // 2), ("right", labels % 2):
        x = rng.normal(size=(len(ids), width)) + rng.normal(0, 0.3, (speakers, width))[groups]
        x[:, :2] += 3 * bit[:, None]
        table = pd.DataFrame(x.round(4), pd.Index(ids, name="id")).add_prefix(f"{name}_")
        table.to_csv(folder / f"{name}.csv")
    return write(folder / "experiment.toml", TABLE_EXPERIMENT)


def awkward_experiment(folder):
    """A table experiment in which two labels are wrong, and all are awkward text."""

    def relabel(rows):
        label = np.where(rows["id"].isin(["0000", "0040"]), "d", rows["label"])
        return rows.assign(label=label, speaker="who-" + rows["speaker"]).replace(AWKWARD_LABELS)

    experiment = table_experiment(folder)
    edit_table(folder / "manifest.csv", relabel)
    return experiment


def planned_run(request, planner=plan_training):
    """A run whose plan has been made, or else refused. It has started nothing."""
    with Run(request, planner, InlineExecutor(Store.at(request.store))) as run:
        assert run.plan
    return run


def edit_table(path, change):
    """Rewrite a CSV file with `change(table)`, every cell as text."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    change(table).to_csv(path, index=False)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def classification(n_samples=150, n_features=12, n_classes=3):
    x, y = make_classification(
        n_samples,
        n_features,
        n_informative=4,
        n_redundant=0,
        n_classes=n_classes,
        n_clusters_per_class=1,
        shuffle=False,
        random_state=0,
    )
    order = np.random.default_rng(0).permutation(n_samples)
    return scale(x)[order], y[order]


def tone(seconds=0.6, rate=16_000, peak=0.4):
    time = np.arange(round(seconds * rate)) / rate
    wave = sum(np.sin(2 * np.pi * 150 * k * time) / k for k in range(1, 6))
    return peak * wave / np.abs(wave).max(initial=1e-9)


def sound_file(channels, rate=16_000, container="wav", codec="pcm_f32le"):
    channels = np.atleast_2d(channels).astype(np.float32)
    layout, file = ["mono", "stereo"][len(channels) - 1], io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def command(*arguments):
    return [sys.executable, "-m", "paretofuse", *map(str, arguments)]


def cli(*arguments, cwd=None, **environment):
    return subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | {"COLUMNS": "200"} | {k: str(v) for k, v in environment.items()},
    )


def program(name):
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return shutil.which(name)


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return outcome


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def settings(*overrides):
    return [word for override in overrides for word in ("--set", override)]


def say(*arguments):
    """What a command that starts no flow prints, run in this process."""
    words, wide = [*map(str, arguments)], {"COLUMNS": "400"}
    done = CliRunner().invoke(app, words, env=wide, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())
