"""The feature search for scikit-learn users: no experiment file, server or cluster."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data
from threadpoolctl import ThreadpoolController

from paretofuse.evaluation.folds import inner_splits
from paretofuse.evolution.catalog import ALGORITHMS, WRAPPERS
from paretofuse.learners.holdout import Holdout
from paretofuse.learners.reducer import fit_reducer
from paretofuse.search.feature_selection import FeatureSelection
from paretofuse.search.problem import FanOut, Fitness, in_one_call, in_parts, solve
from paretofuse.search.wrappers import subset_fitness
from paretofuse.targets.metrics import METRICS
from paretofuse.values import Bools, Floats

_THREAD_POOLS = ThreadpoolController()  # finding them takes milliseconds, so it is done once
_NUMBERS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


def score_subsets(
    X: ArrayLike,
    y: ArrayLike,
    masks: ArrayLike,
    learner: Any = "mlp",
    cv: Any = 3,
    *,
    groups: ArrayLike | None = None,
    metric: str = "accuracy",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Floats:
    """Score subsets of the features by cross-validation.

    This is the fitness function of `ParetoSelector`, except that it does not standardise `X`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The features, which are not standardised here. They may hold NaN.
    y : array-like of shape (n_samples,)
        The class of each sample.
    masks : array-like of bool, of shape (n_masks, n_features) or (n_features,)
        The subsets to score. Each must keep at least one feature.
    learner, cv, metric, n_jobs, random_state
        As for `ParetoSelector`.
    groups : array-like of shape (n_samples,), optional
        The group of each sample, such as its speaker. No group is on both sides of a split.

    Returns
    -------
    ndarray of shape (n_masks,)
        Each mask's score on the pooled held-out predictions of all splits, or NaN if the learner
        cannot be fitted on it.

    Examples
    --------
    The petals tell the species of an iris better than the sepals do.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sepals, petals = [True, True, False, False], [False, False, True, True]
    >>> score_subsets(X, y, [sepals, petals], learner="knn").round(1).tolist()
    [0.8, 1.0]
    """
    x, y = check_X_y(X, y, **_NUMBERS)
    masks = np.atleast_2d(masks)
    if masks.ndim != 2 or masks.shape[1] != x.shape[1] or not np.isin(masks, (0, 1)).all():
        raise ValueError(f"masks must be true or false, in the shape (n_masks, {x.shape[1]}).")
    if not masks.any(axis=1).all():
        raise ValueError(f"Mask {masks.any(axis=1).argmin()} keeps no feature. Keep at least one.")
    splits = _prepared(_holdouts(x, y, groups, cv), y, learner, standardize=False)
    with _problem(splits, y, learner, metric, _seed(random_state), n_jobs) as problem:
        return problem.evaluate(masks.astype(bool))


class ParetoSelector(SelectorMixin, BaseEstimator):
    """Select features by evolving the Pareto front of score against the number of features.

    `transform` keeps the features of the point with the highest inner score, which is also the
    front's largest subset.

    Parameters
    ----------
    learner : {"mlp", "knn", "ridge"}, or a scikit-learn classifier or its name, default="mlp"
        The classifier that is fitted for every candidate. One that is given by name gets the
        training mean in place of NaN, and an instance gets NaN as it is.
    algorithm : {"nsga2", "spea", "vega", "selfcomoga", "ga", "random"}, default="nsga2"
        The search algorithm. A plug-in can add others.
    population : int, default=60
        The number of candidates in a generation.
    generations : int, default=30
        The number of generations, including the first.
    cv : int, scikit-learn splitter or iterable of (train, test) indices, default=3
        The splits that score a candidate. A number of folds keeps each of the `groups` given to
        `fit` within one fold.
    metric : {"accuracy", "uar"}, default="accuracy"
        The score to maximise. UAR is the unweighted average recall, or balanced accuracy.
        The default follows scikit-learn, whereas an experiment's is UAR.
    standardize : bool, default=True
        Whether to standardise the features within each split before scoring.
    n_jobs : int, optional
        The number of cores that score candidates, by default one. It does not change the result.
    random_state : int, RandomState or None, default=0
        Seeds the search and the learner.

    Attributes
    ----------
    front_ : DataFrame
        The `n_features` and `inner_score` of each point, fewest features first. The search
        optimised these scores, so they are higher than new data will give.
    front_masks_ : ndarray of bool, of shape (n_points, n_features)
        The mask of each row of `front_`.
    history_ : DataFrame
        The hypervolume after each generation.

    Examples
    --------
    Here the class is the sign of the third of six features.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).choice([-1.0, 1.0], size=(90, 6))
    >>> y = X[:, 2] > 0
    >>> selector = ParetoSelector("ridge", population=20, generations=10).fit(X, y)
    >>> selector.front_
       n_features  inner_score
    0           1          1.0
    >>> selector.get_support(indices=True).tolist()
    [2]
    >>> selector.transform(X).shape
    (90, 1)
    """

    # Request the groups by default, since without them the search would learn to tell speakers.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        learner: Any = "mlp",
        algorithm: str = "nsga2",
        population: int = 60,
        generations: int = 30,
        cv: Any = 3,
        metric: str = "accuracy",
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.algorithm = algorithm
        self.population = population
        self.generations = generations
        self.cv = cv
        self.metric = metric
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the front.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, which may hold NaN.
        y : array-like of shape (n_samples,)
            The class of each sample.
        groups : array-like of shape (n_samples,), optional
            The group of each sample, such as its speaker. No group is on both sides of a split.

        Returns
        -------
        The fitted selector.
        """
        budget = {"population": self.population, "generations": self.generations}
        settings = ALGORITHMS.parse({"algorithm": self.algorithm, **budget})
        x, y = validate_data(self, X, y, ensure_min_samples=2, **_NUMBERS)
        splits = _prepared(_holdouts(x, y, groups, self.cv), y, self.learner, self.standardize)
        seed, races = _seed(self.random_state), settings.races
        with _problem(splits, y, self.learner, self.metric, seed, self.n_jobs, races) as problem:
            front = solve(problem, settings.evolution(seed))
        self.front_ = pd.DataFrame({"n_features": front.costs, "inner_score": front.scores})
        self.front_masks_ = front.solutions
        self.history_ = pd.DataFrame(front.history)
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.front_masks_[-1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = _may_accept_nan(self.learner)
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _holdouts(x: Floats, y: Any, groups: Any, cv: Any) -> list[Holdout]:
    """Return the cross-validation splits, and refuse any that puts a group on both sides."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y holds one class, and selecting features takes at least two.")
    if groups is not None:
        groups = column_or_1d(groups)
        check_consistent_length(x, groups)
        if pd.isna(groups).any():
            raise ValueError(f"Sample {pd.isna(groups).argmax()} has no group. Give each one.")
    if isinstance(cv, Integral) and groups is not None:
        group_codes = np.unique(groups, return_inverse=True)[1]
        if not 2 <= int(cv) <= group_codes.max() + 1:
            raise ValueError(f"cv={cv} must be from 2 to the {group_codes.max() + 1} groups.")
        splits = inner_splits(np.arange(len(x)), codes, group_codes, int(cv))
        pairs = [(split.train, split.test) for split in splits]
    else:
        pairs = list(check_cv(cv, y, classifier=True).split(x, y, groups))
    for train, test in pairs if groups is not None else ():
        if len(shared := np.intersect1d(groups[train], groups[test])):
            raise ValueError(
                f"cv puts group {shared[0]} on both sides of a split. "
                "Give a number of folds, or a splitter that respects groups."
            )
    return [Holdout(x[train], codes[train], x[test], codes[test]) for train, test in pairs]


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return check_random_state(random_state).randint(2**31)


def _prepared(splits: list[Holdout], y: Any, learner: Any, standardize: bool) -> list[Holdout]:
    """Standardise and impute each split as needed, by the statistics of its training rows alone."""
    has_gaps = any(np.isnan(x).any() for split in splits for x in (split.x_train, split.x_test))
    if not (has_gaps or standardize):
        return splits
    keeps_gaps = has_gaps and isinstance(learner, BaseEstimator)

    def prepare(split: Holdout) -> Holdout:
        scaler = fit_reducer(split.x_train, components=None)

        def convert(x: Floats) -> Floats:
            filled = scaler.transform(x) if standardize else np.where(np.isnan(x), scaler.mean, x)
            return np.where(np.isnan(x), np.nan, filled) if keeps_gaps else filled

        return split._replace(x_train=convert(split.x_train), x_test=convert(split.x_test))

    splits = [prepare(split) for split in splits]
    if keeps_gaps:
        _require_accepting_nan(learner, splits, np.unique(y))
    return splits


def _may_accept_nan(learner: Any) -> bool:
    """Return whether a learner may accept NaN. A pipeline may, whatever its tags say."""
    if not isinstance(learner, BaseEstimator):
        return True
    is_composite = any("__" in name for name in learner.get_params())
    return is_composite or bool(get_tags(learner).input_tags.allow_nan)


def _require_accepting_nan(learner: Any, splits: list[Holdout], classes: Any) -> None:
    """Refuse a learner that fails on NaN, or the search would avoid every feature with a gap."""
    try:
        for split in splits:
            clone(learner).fit(split.x_train, classes[split.y_train]).predict(split.x_test)
    except ValueError as error:
        if "NaN" in str(error):
            raise ValueError(
                f"X contains NaN, which {type(learner).__name__} does not accept. Put a "
                "SimpleImputer before it in a pipeline, or use 'mlp', 'knn' or 'ridge'."
            ) from None


@contextmanager
def _problem(
    splits: list[Holdout],
    y: Any,
    learner: Any,
    metric: str,
    seed: int,
    n_jobs: int | None,
    races: bool = False,
) -> Iterator[FeatureSelection]:
    """Provide the problem of selecting features, with `n_jobs` cores to score its masks."""
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}. Use one of {tuple(METRICS)}.")
    fitness = subset_fitness(splits, learner, metric, seed, classes=np.unique(y))
    with _fan_out(fitness, learner, n_jobs) as fan_out:
        n_rows = sum(len(split.y_train) for split in splits)
        yield FeatureSelection(fan_out, splits[0].x_train.shape[1], n_rows, races)


@contextmanager
def _fan_out(fitness: Fitness, learner: Any, n_jobs: int | None) -> Iterator[FanOut]:
    """Provide a way to score batches: in one call on a GPU, on threads, or through joblib."""
    with ExitStack() as stack:
        stack.enter_context(_THREAD_POOLS.limit(limits=1))
        if learner == "mlp":
            from paretofuse.device import on_gpu

            if on_gpu():
                yield partial(in_one_call, fitness)
                return
        if (n_cores := effective_n_jobs(n_jobs)) > 1 and learner in WRAPPERS:
            # Our wrappers release the GIL, so threads suffice. joblib's would poll every 10 ms.
            threads = stack.enter_context(ThreadPoolExecutor(n_cores))
            yield partial(in_parts, lambda parts: [*threads.map(fitness, parts)], n_cores)
        else:
            parallel = stack.enter_context(Parallel(n_jobs))
            yield partial(in_parts, lambda parts: parallel(map(delayed(fitness), parts)), n_cores)
