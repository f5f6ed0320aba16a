"""Any scikit-learn classifier as a member. Its state is a skops archive, never a pickle."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import skops.io
from scipy.special import softmax

from paretofuse.errors import InputError, format_list
from paretofuse.learners.base import Learner
from paretofuse.learners.sklearn_names import build_classifier, with_seed
from paretofuse.values import Floats, Ints, Profiles

# What scikit-learn's classifiers hold besides the types that skops trusts by itself. The list is
# here and not in the model, for a file cannot vouch for itself.
TRUSTED = [
    f"sklearn.{module}.{name}"
    for module, names in {
        "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
        "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
        "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
        "gaussian_process.kernels": "ConstantKernel Product RBF",
        "metrics._dist_metrics": "ChebyshevDistance64 EuclideanDistance64 ManhattanDistance64 "
        "MinkowskiDistance64",
        "metrics._classification": "accuracy_score balanced_accuracy_score f1_score",
        "metrics._scorer": "_CurveScorer _Scorer",
        "multiclass": "_ConstantPredictor",
        "neighbors._ball_tree": "BallTree",
        "neighbors._kd_tree": "KDTree",
        "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
        "tree._tree": "Tree",
        "utils._bunch": "Bunch",
        "utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    }.items()
    for name in names.split()
]


@dataclass(eq=False, repr=False)
class NamedClassifier(Learner):
    """A learner that wraps the scikit-learn classifier called `name`.

    If that has no `predict_proba`, the probabilities are the softmax of its decision values.
    """

    name: str = "LogisticRegression"
    params: dict[str, Any] | None = None
    random_state: int = 0

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        classifier = with_seed(build_classifier(self.name, self.params), self.random_state)
        archive = skops.io.dumps(classifier.fit(np.asarray(x, float), y))
        self.archive_ = np.frombuffer(archive, np.uint8)

    def respond(self, x: Floats) -> Profiles:
        classifier, x = _load(self.archive_.tobytes()), np.asarray(x, float)
        votes = classifier.predict(x).astype(int)
        if hasattr(classifier, "predict_proba"):
            proba = classifier.predict_proba(x)
        elif hasattr(classifier, "decision_function"):
            values = classifier.decision_function(x)
            # With two classes there is only the second one's value; the first is zero.
            proba = softmax(values if values.ndim == 2 else np.outer(values, [0, 1]), axis=1)
        else:
            proba = np.eye(len(self.classes_))[votes]
        return Profiles.of(proba[None], votes=votes[None])


@lru_cache(2)
def _load(archive: bytes) -> Any:
    """Load a skops archive, refusing any type that is not trusted."""
    if unknown := sorted(set(skops.io.get_untrusted_types(data=archive)) - set(TRUSTED)):
        raise InputError(
            f"the saved classifier holds {format_list(unknown)}, which paretofuse does not trust, "
            "so it is not loaded. Train it again with other `params`, or as a learner of your own."
        )
    return skops.io.loads(archive, trusted=TRUSTED)
