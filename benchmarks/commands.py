"""Every command and recipe on 480 generated clips and on 4,800, with a Prefect server up.

Each row finds the work of those above it in the store, so the recipes extract nothing.
"""

import shlex
from contextlib import chdir

from benchmarks.bench import timed
from paretofuse import load_model, run
from paretofuse.testing.synthetic import write_corpus

SPEAKERS, TAKES = 10, (12, 120)
EXPERIMENT = """
name = "clips"
corpus = { manifest = "corpus/manifest.csv", label = "emotion", group = "speaker" }
modalities.audio = { extractor = "opensmile", feature_set = "emobase" }
modalities.markers = { extractor = "markers", column = "markers", origin = 0 }
sweep."learners.logistic.c" = [0.01, 0.1, 1, 10]
"""
COMMANDS = [
    "init corpus/manifest.csv --label emotion --group speaker --name new",
    "check",
    "extract",
    "run --set recipe=baseline --out baseline",
    "run --set recipe=compact",
    "run --set recipe=paper --set evaluation.outer_folds=2",
    "sweep --set recipe=baseline",
    "run",
    "run --out again",
    "predict out/model corpus/manifest.csv --out labels.csv",
    "predict out/model corpus/manifest.csv --out spread.csv --workers 2",
    "compare out baseline",
    "models list",
    "artifacts lineage clips/model",
    "artifacts export clips/audio --out audio.parquet",
    "artifacts verify",
    "artifacts gc",
]
CALLS = {
    "`run()`, all cached": lambda: run("experiment.toml", progress=False),
    "`load_model()`": lambda: load_model("out/model"),
    "`.predict(manifest)`": lambda: load_model("out/model").predict("corpus/manifest.csv"),
}


def rows(bench):
    assert bench.server
    folders = [bench.scratch / str(takes) for takes in TAKES]
    for folder, takes in zip(folders, TAKES, strict=True):
        write_corpus(f"{folder}/corpus", SPEAKERS, takes)
        (folder / "experiment.toml").write_text(EXPERIMENT)
    for line in filter(bench.wants, COMMANDS):
        costs = [bench.paretofuse(*shlex.split(line), within=folder) for folder in folders]
        yield _row(f"`{line}`", [f"{cost.seconds:.1f} s, {cost.together:.1f} GB" for cost in costs])
    for name in filter(bench.wants, CALLS):
        yield _row(name, [f"{_seconds(CALLS[name], folder):.2f} s" for folder in folders])


def _seconds(call, folder):
    with chdir(folder):
        return timed(call)[0]


def _row(name, costs):
    return {"Command": name, "480 clips": costs[0], "4,800 clips": costs[1]}
