"""What two ways of skipping fits save, and what they cost in hypervolume, over ten seeds.

Remembering masks is exact. Racing gives up on a mask whose first split falls short by a margin.
"""

from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import wilcoxon
from sklearn.model_selection import StratifiedKFold

from benchmarks.bench import seven_classes
from benchmarks.corpora import javanese
from benchmarks.search import GENERATIONS, POPULATION, hypervolume
from paretofuse.evaluation.folds import inner_splits
from paretofuse.evolution.catalog import Nsga2Settings
from paretofuse.learners.holdout import Holdout
from paretofuse.search import feature_selection
from paretofuse.search.feature_selection import FeatureSelection
from paretofuse.search.problem import solve
from paretofuse.search.wrappers import subset_fitness

SEEDS, MARGINS = range(10), (np.inf, feature_selection.STANDARD_ERRORS)


def one_search(splits, margin, seed):
    with patch.object(feature_selection, "STANDARD_ERRORS", margin):
        fitness, fits = subset_fitness(splits, "mlp", "accuracy", seed), []

    def fan_out(batches):
        found = [*map(fitness, batches)]
        fits.extend(np.where(each[:, 0] == feature_selection.PRUNED, 1, 3).sum() for each in found)
        return found

    settings = Nsga2Settings(algorithm="nsga2", population=POPULATION, generations=GENERATIONS)
    problem = FeatureSelection(fan_out, splits[0].x_train.shape[1], n_training_rows=1, races=True)
    front = solve(problem, settings.evolution(seed))
    return hypervolume(front.solutions, front.scores), sum(fits)


def problems(bench):
    x, y = seven_classes(360, 100)
    yield "360 × 100", x, y, StratifiedKFold(3).split(x, y)
    x, labels, speakers, searched, _ = javanese(bench.corpora)
    y = np.unique(labels, return_inverse=True)[1]
    splits = inner_splits(np.flatnonzero(searched), y, speakers, 3)
    yield "javanese-av", x, y, [(split.train, split.test) for split in splits]


def rows(bench):
    for name, x, y, pairs in problems(bench):
        splits, exact = [Holdout(x[a], y[a], x[b], y[b]) for a, b in pairs], None
        for margin in MARGINS:
            runs = Parallel(-1)(delayed(one_search)(splits, margin, seed) for seed in SEEDS)
            volumes, fits = np.transpose(runs)
            exact = volumes if exact is None else exact
            races = np.isfinite(margin)
            yield {
                name: f"and racing, {margin:g} standard errors" if races else "Remembering masks",
                "Fits saved": f"{1 - fits.mean() / (3 * POPULATION * GENERATIONS):.0%}",
                "Hypervolume": f"{volumes.mean():.3f}",
                "Kept": f"{volumes.mean() / exact.mean():.1%}",
                "p": f"{wilcoxon(volumes, exact).pvalue:.2f}" if races else "",
            }
