"""scikit-learn's classifiers by name, and what is trusted when one is loaded."""

import inspect
import io
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import all_estimators

from paretofuse import score_subsets
from paretofuse.errors import InputError
from paretofuse.learners import sklearn_names
from paretofuse.learners.by_name import NamedClassifier
from tests.support import classification

MULTI_OUTPUT = {"ClassifierChain", "MultiOutputClassifier"}
CLASSIFIERS = {n: kind for n, kind in all_estimators("classifier") if n not in MULTI_OUTPUT}
INNER = {"learner": "LogisticRegression", "params": {"C": 0.5}}
FEW = {"estimator": INNER, "estimators": [["a", INNER], ["b", {"learner": "GaussianNB"}]]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_answers_the_same_from_its_archive(name):
    x, y = classification(60, n_features=5, n_classes=2)
    x, known = x - x.min(), inspect.signature(CLASSIFIERS[name]).parameters
    params = {key: value for key, value in (FEW | {"n_estimators": 3}).items() if key in known}
    if name in ("AdaBoostClassifier", "CalibratedClassifierCV"):
        del params["estimator"]
    assert sklearn_names._parameters(sklearn_names.ADDRESSES[name]).keys() == known.keys()
    assert not list(sklearn_names.classifier_problems(name, params))

    member = NamedClassifier(name, params).fit(x, y)
    direct = sklearn_names.with_seed(sklearn_names.build_classifier(name, params), 0).fit(x, y)
    assert type(direct) is CLASSIFIERS[name]
    np.testing.assert_array_equal(member.predict(x), direct.predict(x))
    np.testing.assert_allclose(member.predict_proba(x).sum(axis=1), 1)
    files = zipfile.ZipFile(io.BytesIO(member.archive_.tobytes())).namelist()
    assert all(file.endswith((".json", ".npy", ".npz", ".bin")) for file in files)


def test_an_archive_with_an_unlisted_type_is_not_loaded():
    x, y = classification()
    member = NamedClassifier().fit(x, y)
    member.archive_ = np.frombuffer(skops.io.dumps(FunctionTransformer(inspect.isclass)), np.uint8)
    with pytest.raises(
        InputError, match=r"holds inspect\.isclass, which paretofuse does not trust"
    ):
        member.predict(x)


def test_a_name_serves_as_the_wrapper():
    x, y = classification()
    masks = np.tri(12, dtype=bool)[[1, 5]]
    by_name, given = (score_subsets(x, y, masks, each) for each in ("SVC", CLASSIFIERS["SVC"]()))
    np.testing.assert_array_equal(by_name, given)
