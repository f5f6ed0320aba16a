"""A peer's whole search, run in its own environment: searches.py PEER PROBLEM.npz OUT.npz"""

import os
import random
import sys
import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from models import network, pooled_accuracy
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize
from sklearn.model_selection import StratifiedKFold
from sklearn_genetic import GAFeatureSelectionCV


def with_pymoo(x, y, folds, model, population, generations, seed, parallel):
    """NSGA-II with our operators and start, and every core on the candidates."""
    masks, scores = [], []

    class Subsets(Problem):
        def _evaluate(self, new, out, *_, **__):
            found = parallel(
                delayed(pooled_accuracy)(model, x[:, mask], y, folds)
                if mask.any()
                else delayed(int)()
                for mask in new
            )
            masks.extend(new)
            scores.extend(found)
            out["F"] = np.column_stack([1 - np.array(found), new.mean(axis=1)])

    rng = np.random.default_rng(seed)
    start = rng.random((population, x.shape[1])) < rng.uniform(0.05, 0.95, (population, 1))
    operators = {"crossover": UniformCrossover(prob=0.9), "mutation": BitflipMutation()}
    problem = Subsets(n_var=x.shape[1], n_obj=2, xl=0, xu=1, vtype=bool)
    minimize(problem, NSGA2(population, start, **operators), ("n_gen", generations), seed=seed)
    return masks, scores


def with_genetic_opt(x, y, folds, model, population, generations, seed, parallel):
    """It breeds two children a place, so half the generations make the same budget."""
    random.seed(seed)
    search = GAFeatureSelectionCV(
        model,
        cv=folds,
        scoring="accuracy",
        population_size=population,
        generations=generations // 2,
        n_jobs=parallel.n_jobs,
        verbose=False,
    ).fit(x, y)
    return np.array(search.cv_results_["features"], bool), search.cv_results_["mean_test_score"]


def main(peer, problem, out):
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.simplefilter("ignore")
    given = np.load(problem)
    x, y, (population, generations, seed, cores) = given["x"], given["y"], given["budget"].tolist()
    folds = list(StratifiedKFold(3).split(x, y))
    search = {"pymoo": with_pymoo, "sklearn-genetic-opt": with_genetic_opt}[peer]
    model, parallel = network(len(folds[0][0])), Parallel(cores)
    parallel(delayed(pooled_accuracy)(model, x, y, folds) for _ in range(4 * cores))  # a warm start
    start = time.perf_counter()
    masks, scores = search(x, y, folds, model, population, generations, seed, parallel)
    np.savez(out, masks=masks, scores=scores, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
