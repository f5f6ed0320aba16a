from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from paretofuse import ParetoSelector, score_subsets
from paretofuse.evolution.catalog import Evolution
from paretofuse.learners.holdout import Holdout
from paretofuse.learners.network import Network
from paretofuse.search.feature_selection import FeatureSelection
from paretofuse.search.network_design import NetworkDesign, design_fitness
from paretofuse.search.problem import solve
from tests.support import classification

SMALL = {"population": 20, "generations": 8}


def nsga2(generations):
    return Evolution(
        algorithm="nsga2", arguments={"population": 20}, generations=generations, seed=0
    )


def serially(fitness):
    return lambda batches: [fitness(batch) for batch in batches]


@pytest.mark.parametrize("learner", ["mlp", "ridge"])
def test_with_few_features_the_front_is_that_of_full_enumeration(learner):
    x, y = classification(n_features=7)
    selector = ParetoSelector(learner, standardize=False).fit(x, y)
    masks = np.array(list(product([False, True], repeat=7)))[1:]
    best = pd.Series(score_subsets(x, y, masks, learner)).groupby(masks.sum(axis=1)).max()
    front = best[best > best.cummax().shift(fill_value=-1)]
    assert selector.front_.to_numpy().tolist() == front.reset_index().to_numpy().tolist()
    fresh = score_subsets(x, y, selector.front_masks_, learner)
    assert fresh.tolist() == selector.front_["inner_score"].tolist()
    assert selector.get_support().sum() == best.idxmax()


def test_a_selector_works_in_a_pipeline_on_unscaled_named_columns():
    x, y = classification(n_samples=300, n_features=20)
    table = pd.DataFrame(x * np.geomspace(1e-3, 1e3, 20)).add_prefix("f")
    selector = ParetoSelector(population=30, generations=12)
    pipeline = make_pipeline(selector, LogisticRegression(max_iter=5000))
    pipeline.fit(table, y, paretoselector__groups=np.arange(300) % 6)
    assert len({"f0", "f1", "f2", "f3"} & set(selector.get_feature_names_out())) >= 3
    assert pipeline.predict(table).shape == (300,)


def test_groups_are_kept_apart_so_that_knowing_the_speaker_does_not_pay(rng):
    speakers = np.repeat(np.arange(60), 5)
    x, y = rng.normal(size=(60, 6))[speakers], (np.arange(60) % 2)[speakers]
    leaky = ParetoSelector("knn", cv=KFold(3, shuffle=True, random_state=0), **SMALL).fit(x, y)
    honest = ParetoSelector("knn", **SMALL).fit(x, y, groups=speakers)
    assert honest.front_["inner_score"].max() < 0.75 < 0.85 < leaky.front_["inner_score"].max()


def test_the_number_of_cores_does_not_change_the_front(monkeypatch):
    monkeypatch.setattr("paretofuse.search.feature_selection.BATCH_WORK", 50_000)
    one, two = (ParetoSelector(n_jobs=n, **SMALL).fit(*classification()) for n in (1, 16))
    np.testing.assert_array_equal(one.front_masks_, two.front_masks_)


def test_no_mask_is_fitted_twice_and_one_that_fails_is_never_chosen():
    fitted = []

    def fitness(entries):
        fitted.extend(map(tuple, masks := entries["mask"]))
        return np.column_stack([np.where(masks[:, 0], np.nan, masks.mean(axis=1))] * 2)

    front = solve(FeatureSelection(serially(fitness), 6, n_training_rows=1, races=True), nsga2(20))
    assert len(fitted) == len(set(fitted))
    assert front.costs.tolist() == [1, 2, 3, 4, 5]
    assert not front.solutions[:, 0].any()


def test_designed_networks_score_what_the_front_says():
    x, y = classification(n_samples=200)
    splits = [Holdout(x[a], y[a], x[b], y[b]) for a, b in KFold(3).split(x)]
    fan_out = serially(design_fitness(splits, epochs=73, rate=0.01, metric="accuracy", seed=0))
    front = solve(NetworkDesign(fan_out, hidden=(1, 16), epochs=(10, 73)), nsga2(8))
    assert len(front.costs) > 1
    assert (np.diff(front.costs) > 0).all()
    assert (np.diff(front.scores) > 0).all()
    for (hidden, epochs), score in zip(front.solutions, front.scores, strict=True):
        right = [Network(hidden, epochs).fit(*s[:2]).predict(s.x_test) == s.y_test for s in splits]
        assert np.concatenate(right).mean() == pytest.approx(score)


@pytest.mark.parametrize(("hidden", "epochs"), [((3, 4), (5, 8)), ((3, 3), (5, 5))])
def test_equal_designs_give_way_to_the_smallest_and_shortest(hidden, epochs):
    flat = serially(lambda widths: np.full((len(widths), 8), 0.5))
    front = solve(NetworkDesign(flat, hidden, epochs), nsga2(5))
    assert front.solutions.tolist() == [[3, 5]]


def test_a_generation_in_one_call_gives_the_front_of_its_batches(monkeypatch):
    monkeypatch.setattr("paretofuse.search.feature_selection.BATCH_WORK", 50_000)
    batched = ParetoSelector(**SMALL).fit(*classification())
    monkeypatch.setattr("paretofuse.device.on_gpu", lambda: True)
    at_once = ParetoSelector(**SMALL).fit(*classification())
    np.testing.assert_array_equal(at_once.front_masks_, batched.front_masks_)
