"""Our estimators among scikit-learn's tools, with DataFrames and groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from paretofuse import ParetoSelector
from paretofuse.learners.kernel import KernelMachine
from paretofuse.learners.logistic import Logistic
from paretofuse.learners.network import Network
from tests.support import classification

TINY = {"population": 6, "generations": 2, "cv": 2}
GRID = {"paretoselector__learner": ["knn", "ridge"]}


@pytest.fixture
def data():
    x, y = classification(n_samples=120)
    index = pd.Index(np.arange(120)[::-1] * 7)  # positions and labels differ
    speakers = pd.Series(np.arange(120) % 6, index).map("speaker {}".format)
    labels = pd.Series(y, index, dtype="category").cat.rename_categories(["None", "Ärger", "007"])
    return pd.DataFrame(x, index).add_prefix("f"), labels, speakers


def searched(pipeline):
    return GridSearchCV(pipeline, GRID, cv=GroupKFold(3), error_score="raise")


def test_routed_groups_reach_the_selector_and_the_learner_unasked(data):
    x, y, speakers = data
    selector = ParetoSelector(population=12, generations=4)
    pipeline = make_pipeline(selector, StandardScaler(), KernelMachine())
    told = {"paretoselector__groups": speakers, "kernelmachine__groups": speakers}
    by_name = searched(pipeline).fit(x, y, groups=speakers, **told)
    untold = searched(pipeline).fit(x, y, groups=speakers)
    with config_context(enable_metadata_routing=True):
        routed = searched(pipeline).fit(x, y, groups=speakers)
        np.testing.assert_array_equal(routed.predict_proba(x), by_name.predict_proba(x))
    assert not np.array_equal(untold.predict_proba(x), by_name.predict_proba(x))
    assert by_name.best_score_ > 0.7
    assert set(by_name.predict(x)) == {"None", "Ärger", "007"}


def test_a_selector_hands_on_a_dataframe_with_its_names_and_index(data):
    x, y, speakers = data
    selector = ParetoSelector("ridge", **TINY).set_output(transform="pandas")
    kept = selector.fit_transform(x, y, groups=speakers)
    pd.testing.assert_frame_equal(kept, x.loc[:, selector.get_support()])


@pytest.mark.parametrize(
    "estimator", [ParetoSelector("ridge", **TINY), KernelMachine(), Logistic(), Network()], ids=repr
)
def test_other_columns_than_those_fitted_are_refused(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@estimator_checks.parametrize_with_checks(
    [ParetoSelector(learner, **TINY) for learner in ("mlp", "knn", "ridge")]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
