"""What two ways of skipping fits save, and what they cost in hypervolume, over ten seeds.

Remembering masks is exact. Racing gives up a child after its first fold, if the parents' front
beats it there by a margin with no more features.
"""

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import wilcoxon
from sklearn.model_selection import StratifiedKFold

from benchmarks.bench import seven_classes
from benchmarks.corpora import javanese
from benchmarks.search import GENERATIONS, POPULATION, hypervolume
from paretofuse.evaluation.folds import inner_splits
from paretofuse.evolution.loop import undominated
from paretofuse.evolution.nsga2 import Nsga2
from paretofuse.learners.holdout import Holdout
from paretofuse.search.fitness import subset_fitness
from paretofuse.search.problems import select_features

SEEDS, MARGINS = range(10), (np.inf, 0.15, 0.1, 0.05)


class Race:
    def __init__(self, splits, margin, seed):
        self.first, self.rest = (
            subset_fitness(s, "mlp", "accuracy", seed) for s in (splits[:1], splits[1:])
        )
        self.weight = len(splits[0].y_test) / sum(len(split.y_test) for split in splits)
        self.margin, self.fits, self.front = margin, 0, np.empty((0, 3))

    def __call__(self, batches):
        masks = np.concatenate(batches)
        sizes, first = masks.sum(axis=1), self.first(masks)
        errors, kept, firsts = self.front.T
        lead = np.where(kept <= sizes[:, None], firsts - first[:, None], -np.inf)
        racing = lead.max(axis=1, initial=-np.inf) <= self.margin
        scores = first.copy()  # the best guess for one that is given up
        scores[racing] = self.weight * first[racing] + (1 - self.weight) * self.rest(masks[racing])
        if not racing.all():  # and it may not enter the front on a guess
            bar = np.where(kept <= sizes[:, None], 1 - errors, 0).max(axis=1)
            scores[~racing] = np.minimum(scores, bar - 1e-6)[~racing]
        self.fits += len(masks) + 2 * racing.sum()
        seen = np.vstack([self.front, np.column_stack([1 - scores, sizes, first])[racing]])
        self.front = seen[undominated(seen[:, :2])]
        return np.split(scores, np.cumsum([len(batch) for batch in batches])[:-1])


def one_search(splits, margin, seed):
    race, shape = Race(splits, margin, seed), {"n_features": splits[0].x_train.shape[1]}
    front = select_features(
        Nsga2(POPULATION), race, **shape, n_training_rows=1, generations=GENERATIONS, seed=seed
    )
    return hypervolume(front.solutions, front.scores), race.fits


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
                name: f"and racing, {100 * margin:.0f} points" if races else "Remembering masks",
                "Fits saved": f"{1 - fits.mean() / (3 * POPULATION * GENERATIONS):.0%}",
                "Hypervolume": f"{volumes.mean():.3f}",
                "Kept": f"{volumes.mean() / exact.mean():.1%}",
                "p": f"{wilcoxon(volumes, exact).pvalue:.2f}" if races else "",
            }
