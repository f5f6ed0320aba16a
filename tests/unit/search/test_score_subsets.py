import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from paretofuse import ParetoSelector, score_subsets
from tests.support import classification


def problem(n_samples=100, n_features=12, n_classes=3, n_masks=12):
    x, y = classification(n_samples, n_features, n_classes)
    masks = np.random.default_rng(1).random((n_masks, n_features)) < 0.6
    return x, np.array(["a", "b", "c"])[y], masks, list(KFold(3).split(x))


def by_scikit_learn(model, x, y, masks, folds, metric=accuracy_score):
    return [metric(y, cross_val_predict(model, x[:, mask], y, cv=folds)) for mask in masks]


@pytest.mark.parametrize(
    ("learner", "model"),
    [
        ("knn", KNeighborsClassifier(5)),
        ("ridge", RidgeClassifier(alpha=1)),
        (GaussianNB(), GaussianNB()),
        (RidgeClassifier(class_weight={"b": 9}),) * 2,
    ],
)
@pytest.mark.parametrize(("n_features", "n_classes"), [(12, 3), (12, 2), (200, 3), (1100, 3)])
def test_scores_equal_scikit_learns_on_x_as_given(learner, model, n_features, n_classes):
    x, y, masks, folds = problem(n_features=n_features, n_classes=n_classes)
    x = x * np.linspace(0.1, 5, n_features) + 100
    expected = by_scikit_learn(model, x, y, masks, folds)
    assert score_subsets(x, y, masks, learner, folds) == pytest.approx(expected)


@pytest.mark.parametrize("spread", [1e4, 1e25])
def test_neighbours_that_float32_cannot_tell_apart_are_still_the_right_ones(spread):
    x, y, _, _ = problem(n_samples=500)
    x[:, 0] = 1e4 * (np.arange(500) % 2)  # two far clusters, with small distances within each
    x, masks = x * spread / 1e4, np.tri(12, dtype=bool)[2:]
    folds = list(KFold(3).split(x))
    expected = by_scikit_learn(KNeighborsClassifier(5), x, y, masks, folds)
    assert score_subsets(x, y, masks, "knn", folds) == pytest.approx(expected)


def test_uar_is_balanced_accuracy():
    x, y, masks, folds = problem()
    y[:40] = "a"
    expected = by_scikit_learn(RidgeClassifier(), x, y, masks, folds, balanced_accuracy_score)
    assert score_subsets(x, y, masks, "ridge", folds, metric="uar") == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_is_as_accurate_as_scikit_learns():
    x, y, masks, folds = problem(n_samples=300, n_masks=20)
    model = MLPClassifier(
        (16,), learning_rate_init=0.01, max_iter=100, n_iter_no_change=101, random_state=0
    )
    ours, theirs = (
        score_subsets(x, y, masks, "mlp", folds),
        by_scikit_learn(model, x, y, masks, folds),
    )
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.02)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9


@pytest.mark.parametrize("learner", ["mlp", "knn", "ridge", ExtraTreesClassifier(3)])
def test_a_masks_score_depends_on_neither_its_company_nor_the_cores(learner, monkeypatch):
    x, y, masks, folds = problem()
    alone = [score_subsets(x, y, mask, learner, folds)[0] for mask in masks]
    monkeypatch.setattr("paretofuse.search.feature_selection.BATCH_WORK", 20_000)
    assert score_subsets(x, y, masks, learner, folds, n_jobs=2).tolist() == alone


class Fussy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        if X.shape[1] == 1:
            raise ValueError("one feature is too few")
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_a_mask_that_cannot_be_fitted_scores_nan_and_is_logged(caplog):
    x, y, _, folds = problem()
    scores = score_subsets(x, y, np.tri(2, 12), Fussy(), folds)
    assert np.isnan(scores).tolist() == [True, False]
    assert "one feature is too few" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"masks": np.zeros((1, 12), bool)}, "keeps no feature"),
        ({"masks": [[0, 3, 5]]}, "shape"),
        ({"learner": "svm"}, "'mlp', 'knn', 'ridge'"),
        ({"learner": LogisticRegression(C=-1)}, "'C' parameter"),
        ({"groups": ["s1"] * 99 + [None]}, "Sample 99 has no group"),
        ({"groups": np.arange(100) % 4}, "both sides"),
        ({"groups": np.arange(100) % 2, "cv": 3}, "2 groups"),
    ],
)
def test_bad_arguments_are_named(change, message):
    x, y, masks, folds = problem()
    with pytest.raises(ValueError, match=message):
        score_subsets(x, y, **({"masks": masks, "learner": "knn", "cv": folds} | change))


def with_gaps():
    x, y, masks, folds = problem(n_masks=3)
    x[::7, :4] = np.nan
    return x + 5, y, masks, folds


def test_a_built_in_learner_takes_the_training_mean_for_a_gap():
    x, y, masks, folds = with_gaps()
    expected = by_scikit_learn(
        make_pipeline(SimpleImputer(), RidgeClassifier()), x, y, masks, folds
    )
    np.testing.assert_allclose(score_subsets(x, y, masks, "ridge", folds), expected)


@pytest.mark.parametrize(
    "learner",
    [
        "knn",
        DecisionTreeClassifier(max_depth=2),
        make_pipeline(SimpleImputer(add_indicator=True), RidgeClassifier()),
    ],
    ids=["by name", "tree", "pipeline"],
)
def test_the_selector_takes_gaps_where_its_learner_does(learner, rng):
    y = np.arange(60) % 2
    x = rng.normal(size=(60, 3))
    x[y == 1, 1] = np.nan  # the gaps alone tell the classes apart
    selector = ParetoSelector(learner, population=6, generations=2).fit(x, y)
    assert selector.front_["inner_score"].max() > (0.8 if learner == "knn" else 0.99)
    assert selector.get_support()[1]
    np.testing.assert_array_equal(selector.transform(x), x[:, selector.get_support()])


def test_gaps_that_the_learner_refuses_are_an_error_and_no_low_score():
    x, y, masks, folds = with_gaps()
    with pytest.raises(ValueError, match="NaN, which LogisticRegression does not accept"):
        score_subsets(x, y, masks, LogisticRegression(), folds)
