"""scikit-learn's classifiers by name. Checking a name and its parameters imports none of them."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from paretofuse.errors import suggest
from paretofuse.installed import parse_source

_BY_PACKAGE = {
    "calibration": "CalibratedClassifierCV",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier",
    "ensemble": "AdaBoostClassifier BaggingClassifier ExtraTreesClassifier StackingClassifier "
    "GradientBoostingClassifier HistGradientBoostingClassifier RandomForestClassifier "
    "VotingClassifier",
    "gaussian_process": "GaussianProcessClassifier",
    "linear_model": "LogisticRegression LogisticRegressionCV PassiveAggressiveClassifier "
    "Perceptron RidgeClassifier RidgeClassifierCV SGDClassifier",
    "model_selection": "FixedThresholdClassifier TunedThresholdClassifierCV",
    "multiclass": "OneVsOneClassifier OneVsRestClassifier OutputCodeClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier NearestCentroid RadiusNeighborsClassifier",
    "neural_network": "MLPClassifier",
    "semi_supervised": "LabelPropagation LabelSpreading SelfTrainingClassifier",
    "svm": "LinearSVC NuSVC SVC",
    "tree": "DecisionTreeClassifier ExtraTreeClassifier",
}
# Each goes by its class's name, with or without the package.
ADDRESSES = {
    spelling: f"sklearn.{package}:{name}"
    for package, names in _BY_PACKAGE.items()
    for name in names.split()
    for spelling in (name, f"sklearn.{package}.{name}")
}
_KEEP_SAMPLES = (
    *("GaussianProcessClassifier", "KNeighborsClassifier", "RadiusNeighborsClassifier"),
    *("LabelPropagation", "LabelSpreading", "NuSVC", "SVC"),
)


def build_classifier(learner: str, params: dict[str, Any] | None = None) -> Any:
    """Construct the named scikit-learn classifier.

    A parameter may be a classifier itself: a table with `learner`, and perhaps `params`.
    """

    def build(value: Any) -> Any:
        if _names_a_classifier(value):
            return build_classifier(**value)
        if isinstance(value, list):
            items = [build(item) for item in value]
            is_named_pair = len(value) == 2 and _names_a_classifier(value[1])
            return tuple(items) if is_named_pair else items
        return value

    return resolve_name(ADDRESSES[learner])(**{k: build(v) for k, v in (params or {}).items()})


def with_seed(classifier: Any, seed: int) -> Any:
    """Set every `random_state` of the classifier and its parts that is None, and return it."""
    params = classifier.get_params()
    unseeded = [name for name in params if name.endswith("random_state") and params[name] is None]
    return classifier.set_params(**dict.fromkeys(unseeded, seed))


def keeps_samples(learner: str, params: dict[str, Any]) -> bool:
    """Whether this classifier, or one among its parameters, stores training samples."""
    inner = _classifiers_in(list(params.values()))
    return learner.rpartition(".")[2] in _KEEP_SAMPLES or any(
        keeps_samples(table["learner"], table.get("params", {})) for table in inner
    )


def classifier_problems(learner: str, params: dict[str, Any]) -> Iterator[str]:
    """Yield a message for each unknown classifier, and each unknown or missing parameter."""
    if learner not in ADDRESSES:
        yield f"scikit-learn has no classifier {learner!r}. {suggest(learner, ADDRESSES)}"
    elif known := _parameters(ADDRESSES[learner]):
        for name in sorted(params.keys() - known.keys()):
            yield f"{learner} has no parameter {name!r}. {suggest(name, known)}"
        for name in (name for name, required in known.items() if required and name not in params):
            yield f'{learner} needs {name!r} in `params`. Write a classifier {{ learner = "SVC" }}.'
    for table in _classifiers_in(list(params.values())):
        yield from classifier_problems(table["learner"], table.get("params", {}))


def _names_a_classifier(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() - {"params"} == {"learner"}


def _classifiers_in(values: list[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if _names_a_classifier(value):
            yield value
        elif isinstance(value, list):
            yield from _classifiers_in(value)


@cache
def _parameters(address: str) -> dict[str, bool]:
    """Map a class's parameters to whether each is required, by reading its source.

    The result is empty if the source cannot be found.
    """
    module, name = address.removeprefix("sklearn.").split(":")
    spec = find_spec("sklearn")
    home = Path(spec.origin if spec and spec.origin else "").with_name(module)
    for path in sorted(home.rglob("*.py")) or filter(Path.exists, [home.with_suffix(".py")]):
        if f"\nclass {name}(" in (text := path.read_text(encoding="utf-8")):
            classes = {n.name: n for n in parse_source(text).body if isinstance(n, ast.ClassDef)}
            for method in classes[name].body:
                if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                    leading, named = method.args.args[1:], method.args.kwonlyargs
                    n_required = len(leading) - len(method.args.defaults)
                    return {each.arg: at < n_required for at, each in enumerate(leading + named)}
    return {}
