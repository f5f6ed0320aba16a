"""EmoDB from raw sound to a report beside Nkululeko, and the short paths, with a server up."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import CORES, peer_python, percent, timed
from benchmarks.command import measure
from paretofuse import load_model

EXPERIMENT = Path(__file__).parents[1] / "examples/emodb-baseline.toml"
ROUNDS = 3
NKULULEKO = """
[EXP]
root = ./nkululeko/
name = emodb
[DATA]
databases = ['emodb']
emodb = {manifest}
emodb.type = csv
emodb.split_strategy = train
target = emotion
[FEATS]
type = ['os']
set = ComParE_2016
scale = standard
[MODEL]
type = svm
logo = 10
n_jobs = {cores}
"""


def nkululeko(bench, corpus):
    """The same features and folds, and its usual classifier. Its UAR is the mean of the folds'."""
    manifest = pd.read_csv(corpus / "manifest.csv", dtype=str).drop(columns="id")
    manifest.assign(file=f"{corpus}/" + manifest.file).to_csv(bench.scratch / "nk.csv", index=False)
    settings = NKULULEKO.format(manifest=bench.scratch / "nk.csv", cores=CORES)
    (bench.scratch / "nk.ini").write_text(settings)
    shutil.rmtree(bench.scratch / "nkululeko", ignore_errors=True)
    program = [peer_python("nkululeko"), "-m", "nkululeko.nkululeko", "--config", "nk.ini"]
    cost = measure(program, bench.scratch)
    return cost, float(re.findall(r"folds: mean (0\.\d+)", cost.output)[-1])


def ours(bench, corpus, store):
    manifest = f"corpus.manifest={corpus}/manifest.csv"
    cost = bench.paretofuse("run", EXPERIMENT, "--set", manifest, "--store", store, "--out", "out")
    return cost, json.loads((bench.scratch / "out/summary.json").read_text())["uar"]


def rows(bench):
    corpus = bench.corpora / "emodb"
    clip = min(corpus.glob("wav/*.wav"))
    assert bench.server
    paths = {
        "Nkululeko, from raw sound": lambda _: nkululeko(bench, corpus),
        "`run`, from raw sound": lambda turn: ours(bench, corpus, f"store-{turn}"),
        "`run` again, all cached": lambda turn: ours(bench, corpus, f"store-{turn}"),
        "`predict`, one clip": lambda _: (bench.paretofuse("predict", "out/model", clip), None),
        "`--help`": lambda _: (bench.paretofuse("--help"), None),
    }
    paths = {name: path for name, path in paths.items() if bench.wants(name) or "`" in name}
    turns = [[path(turn) for path in paths.values()] for turn in range(ROUNDS)]
    for name, runs in zip(paths, zip(*turns, strict=True), strict=True):
        cost, uar = sorted(runs, key=lambda run: run[0].seconds)[ROUNDS // 2]
        memory = f"{cost.together:.1f}" if cost.together else ""
        yield _row(name, cost.seconds, memory, percent(uar) if uar else "")
    model = load_model(bench.scratch / "out/model")
    calls = [timed(model.predict, [each])[0] for each in sorted(corpus.glob("wav/*.wav"))[::10]]
    yield _row("A loaded model's `predict`, one clip", np.median(calls))


def _row(name, seconds, memory="", uar=""):
    return {"Path": name, "Seconds": f"{seconds:.3g}", "GB": memory, "UAR %": uar}
