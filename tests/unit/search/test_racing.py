import numpy as np
import pytest

from paretofuse import ParetoSelector, score_subsets
from paretofuse.learners.holdout import Holdout
from paretofuse.search.feature_selection import FeatureSelection, racing_fitness
from paretofuse.search.wrappers import subset_fitness
from tests.support import classification

TRUTH = np.arange(100) % 2  # two standard errors of a score on these are 0.1


def race(truths, metric="accuracy"):
    """A mask of n features, whose first is at place p, is right on p samples of each split."""
    asked = []

    def predict(masks, which):
        asked.extend((mask.argmax(), split) for mask in masks for split in range(3)[which])
        right = np.arange(100) < masks.argmax(axis=1)[:, None]
        return np.hstack([np.where(right, truth, 1 - truth) for truth in truths[which]])

    fitness = racing_fitness(predict, truths, metric, prunes=True)
    scorer = FeatureSelection(lambda batches: [*map(fitness, batches)], 120, 1, races=True).evaluate

    def score(*masks):
        asked.clear()
        places = np.arange(120)
        scores = scorer(np.array([(places >= p) & (places < p + n) for p, n in masks]))
        return scores, {place for place, split in asked if split == 2}

    return score


def test_only_a_mask_clearly_behind_one_that_is_no_larger_skips_the_other_splits():
    score = race([TRUTH] * 3)
    assert score((80, 5), (30, 9))[1] == {80, 30}
    scores, finished = score((71, 5), (69, 5), (20, 4), (60, 9))
    assert finished == {71, 20}
    assert scores == pytest.approx([0.71, 0.69, 0.2, 0.6])


def test_nothing_is_given_up_on_a_split_that_lacks_a_class():
    score = race([np.zeros(100, int), TRUTH, TRUTH])
    score((80, 5))
    assert score((10, 5))[1] == {10}


@pytest.mark.parametrize(("metric", "finished"), [("accuracy", set()), ("uar", {60})])
def test_a_rare_class_widens_the_margin_of_uar(metric, finished):
    score = race([(np.arange(100) < 2).astype(int)] * 3, metric)
    score((95, 5))
    assert score((60, 5))[1] == finished


@pytest.mark.parametrize("learner", ["mlp", "knn", "ridge"])
def test_every_score_on_a_raced_front_is_a_full_one(learner, monkeypatch):
    monkeypatch.setattr("paretofuse.search.feature_selection.STANDARD_ERRORS", 0)
    x, y = classification(n_samples=151, n_features=30)
    selector = ParetoSelector(learner, population=20, generations=8, standardize=False).fit(x, y)
    fresh = score_subsets(x, y, selector.front_masks_, learner)
    assert fresh.tolist() == selector.front_["inner_score"].tolist()


@pytest.mark.parametrize(("algorithm", "races"), [("nsga2", True), ("vega", False), ("ga", False)])
def test_algorithms_that_breed_by_the_error_alone_get_full_scores(algorithm, races, monkeypatch):
    x, y = classification(n_samples=151, n_features=30)
    selector, histories = ParetoSelector("ridge", algorithm, population=20, generations=8), []
    for margin in 0, np.inf:
        monkeypatch.setattr("paretofuse.search.feature_selection.STANDARD_ERRORS", margin)
        histories.append(selector.fit(x, y).history_)
    assert histories[0].equals(histories[1]) != races


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", ["mlp", "knn", "ridge"])
def test_a_first_split_that_tests_nothing_changes_no_score(learner):
    x, y = classification(n_features=20)
    rows, masks = np.arange(150), np.tri(20, dtype=bool)
    splits = [Holdout(x[:100], y[:100], x[test], y[test]) for test in (rows[:0], rows[100:])]
    fitness = subset_fitness(splits, learner, "accuracy", seed=0)
    scorer = FeatureSelection(lambda batches: [*map(fitness, batches)], 20, 1, races=True).evaluate
    expected = score_subsets(x, y, masks, learner, [(rows[:100], rows[100:])])
    assert [*scorer(masks[:10]), *scorer(masks[10:])] == pytest.approx(expected)
