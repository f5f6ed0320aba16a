"""The search algorithms beside random search, at one budget, over ten seeds.

    ./run python benchmarks/algorithms.py CORPORA

CORPORA holds `javanese-av/manifest.csv` with its clips and markers, and `wide/isolet.npz`.
A search gets some of the groups, and its chosen subset is then scored on the rest.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import mannwhitneyu

from paretofuse import ParetoSelector, score_subsets
from paretofuse.features.datasets import extract_file
from paretofuse.features.markers import Markers
from paretofuse.features.smile import OpenSmile
from paretofuse.learners.reducer import fit_reducer

ALGORITHMS = ["random", "vega", "spea", "nsga2", "selfcomoga", "ga"]
SEEDS = range(10)


def javanese(corpora):
    """The paper's problem: audio and markers, each reduced to 50 components, and a network."""
    folder = corpora / "javanese-av"
    manifest = pd.read_csv(folder / "manifest.csv")
    speakers = pd.factorize(manifest.speaker)[0]
    searched, blocks = speakers < 7, []
    for extractor, column in (OpenSmile("emobase", 16_000), "file"), (Markers(0), "markers"):
        x = np.array([extract_file(extractor, str(folder / f)).values for f in manifest[column]])
        blocks.append(fit_reducer(x[searched], 50).transform(x))
    return np.hstack(blocks), manifest.emotion.to_numpy(), speakers, searched, "mlp"


def isolet(corpora):
    """A wide problem: 617 features, 26 letters, a ridge wrapper. The file names no speakers."""
    data = np.load(corpora / "wide/isolet.npz")
    y = data["y"].ravel()
    parts = pd.Series(y).groupby(y).cumcount().to_numpy() // 4  # 15 parts, with each letter 4 times
    searched = parts < 6
    x = fit_reducer(data["X"][searched], None).transform(data["X"])
    return x, y, parts, searched, "ridge"


def one_search(problem, algorithm, seed):
    x, y, speakers, searched, learner = problem
    start = time.process_time()
    selector = ParetoSelector(learner, algorithm, standardize=False, random_state=seed)
    selector.fit(x[searched], y[searched], groups=speakers[searched])
    seconds = time.process_time() - start
    split = [(np.flatnonzero(searched), np.flatnonzero(~searched))]
    return {
        "algorithm": algorithm,
        "hypervolume": selector.history_["hypervolume"].iloc[-1],
        "inner": selector.front_["inner_score"].iloc[-1],
        "held_out": score_subsets(x, y, selector.get_support(), learner, split)[0],
        "features": selector.get_support().sum(),
        "seconds": seconds,
    }


def compare(name, problem):
    jobs = (
        delayed(one_search)(problem, algorithm, seed) for algorithm in ALGORITHMS for seed in SEEDS
    )
    runs = pd.DataFrame(Parallel(-1)(jobs))
    by_chance = runs.query("algorithm == 'random'").hypervolume
    print(f"\n{name}, {problem[0].shape[1]} features, {problem[-1]} wrapper\n")
    print("| Algorithm | Hypervolume | Range | p | Inner % | Held-out % | Features | CPU s |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for algorithm, own in runs.groupby("algorithm", sort=False):
        volumes, middle = own.hypervolume, own.median(numeric_only=True)
        p = "" if algorithm == "random" else f"{mannwhitneyu(volumes, by_chance).pvalue:.4f}"
        print(
            f"| {algorithm} | {middle.hypervolume:.3f} "
            f"| {volumes.min():.3f} to {volumes.max():.3f} "
            f"| {p} | {100 * middle.inner:.1f} | {100 * middle.held_out:.1f} "
            f"| {middle.features:.0f} | {middle.seconds:.1f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    compare("javanese-av", javanese(corpora))
    compare("Isolet", isolet(corpora))


if __name__ == "__main__":
    main()
