"""A whole search of 60 × 30 on 360 × 100, beside two peers, on all cores."""

import os
from unittest.mock import patch

import numpy as np
import torch
from pymoo.indicators.hv import HV
from sklearn.model_selection import StratifiedKFold

from benchmarks.bench import CORES, PEERS, peer_python, percent, seven_classes, timed
from benchmarks.command import measure
from benchmarks.peers.models import network, pooled_accuracy
from paretofuse import ParetoSelector

POPULATION, GENERATIONS, SEARCHED, UNSEEN = 60, 30, 360, 3000
SEEDS = {"paretofuse": 3, "pymoo": 3, "sklearn-genetic-opt": 1}


def ours(x, y, seed, device="cpu", cores=CORES):
    budget = {"population": POPULATION, "generations": GENERATIONS, "cv": StratifiedKFold(3)}
    selector = ParetoSelector(**budget, n_jobs=cores, random_state=seed)
    with patch.dict(os.environ, PARETOFUSE_DEVICE=device):
        ParetoSelector(population=4, generations=1, n_jobs=cores).fit(x, y)  # a warm start
        seconds, _ = timed(selector.fit, x, y)
    return seconds, selector.front_masks_, selector.front_["inner_score"].to_numpy()


def theirs(bench, peer, x, y, seed):
    problem, out = bench.scratch / "problem.npz", bench.scratch / "out.npz"
    np.savez(problem, x=x, y=y, budget=[POPULATION, GENERATIONS, seed, CORES])
    measure([peer_python("searches"), PEERS / "searches.py", peer, problem, out])
    found = np.load(out)
    return float(found["seconds"]), found["masks"], found["scores"]


def hypervolume(masks, scores):
    """Of error and share kept. The corner is the worst of each, which flatters nobody."""
    return HV(ref_point=np.ones(2))(np.column_stack([1 - scores, masks.mean(axis=1)]))


def one_search(bench, name, seed):
    x, y = seven_classes(SEARCHED + UNSEEN, 100, seed)
    known = x[:SEARCHED], y[:SEARCHED], seed
    seconds, masks, scores = ours(*known) if name == "paretofuse" else theirs(bench, name, *known)
    best, split = masks[scores.argmax()], np.split(np.arange(len(x)), [SEARCHED])
    unseen = pooled_accuracy(network(SEARCHED), x[:, best], y, [split])
    return seconds, hypervolume(masks, scores), scores.max(), unseen, best.sum()


def rows(bench):
    names = [name for name in SEEDS if name == "paretofuse" or bench.wants(name)]
    runs = {name: [] for name in names}
    for seed in range(max(SEEDS.values())):  # in turns, so that a busy moment hits all
        for name in (name for name in names if seed < SEEDS[name]):
            runs[name].append(one_search(bench, name, seed))
    for name, own in runs.items():
        seconds, volume, inner, unseen, kept = np.mean(own, axis=0)
        our_seconds, our_volume, *_ = np.mean(runs["paretofuse"][: len(own)], axis=0)
        yield {
            "Search": name,
            "Seeds": len(own),
            "Seconds": f"{seconds:.2f}",
            "Ours is faster by": f"{seconds / our_seconds:.1f}×",
            "Hypervolume": f"{volume:.3f}",
            "Ours as a share": f"{our_volume / volume:.1%}",
            "Best mask: inner %": percent(inner),
            "unseen %": percent(unseen),
            "features": f"{kept:.0f}",
        }
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        seconds = [
            ours(*seven_classes(SEARCHED, 100, seed), seed, device, 1)[0] for seed in range(3)
        ]
        yield {"Ours with one core": device, "Seconds": f"{np.mean(seconds):.2f}"}
