"""The search algorithms beside random search, at one budget, over ten seeds.

A search gets some of the groups, and its chosen subset is then scored on the rest.
"""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import mannwhitneyu

from benchmarks.bench import percent
from benchmarks.corpora import isolet, javanese
from paretofuse import ParetoSelector, score_subsets

ALGORITHMS = ["random", "vega", "spea", "nsga2", "selfcomoga", "ga"]
SEEDS = range(10)


def one_search(problem, algorithm, seed):
    x, y, speakers, searched, learner = problem
    selector = ParetoSelector(learner, algorithm, standardize=False, random_state=seed)
    selector.fit(x[searched], y[searched], groups=speakers[searched])
    split = [(np.flatnonzero(searched), np.flatnonzero(~searched))]
    return {
        "algorithm": algorithm,
        "hypervolume": selector.history_["hypervolume"].iloc[-1],
        "inner": selector.front_["inner_score"].iloc[-1],
        "held_out": score_subsets(x, y, selector.get_support(), learner, split)[0],
        "features": selector.get_support().sum(),
    }


def compare(name, problem):
    jobs = (
        delayed(one_search)(problem, algorithm, seed) for algorithm in ALGORITHMS for seed in SEEDS
    )
    runs = pd.DataFrame(Parallel(-1)(jobs))
    by_chance = runs.query("algorithm == 'random'").hypervolume
    for algorithm, own in runs.groupby("algorithm", sort=False):
        volumes, middle = own.hypervolume, own.median(numeric_only=True)
        p = "" if algorithm == "random" else f"{mannwhitneyu(volumes, by_chance).pvalue:.4f}"
        yield {
            name: f"`{algorithm}`",
            "Hypervolume (range)": f"{middle.hypervolume:.3f} "
            f"({volumes.min():.3f} to {volumes.max():.3f})",
            "p": p,
            "Inner %": percent(middle.inner),
            "Held-out %": percent(middle.held_out),
            "Features": f"{middle.features:.0f}",
        }


def rows(bench):
    for name, problem in ("javanese-av", javanese), ("Isolet", isolet):
        yield from compare(name, problem(bench.corpora)) if bench.wants(name) else ()
