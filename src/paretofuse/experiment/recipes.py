"""Recipes: the members, fusion rule and metric that a name stands for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from paretofuse.features.catalog import Kind

Tables = dict[str, dict[str, Any]]  # what a user could write under [members]


class Recipe(NamedTuple):
    members: Callable[[dict[str, Kind]], Tables]  # given the kind of each modality in use
    rule: str
    metric: str
    default_with: str | None = None  # the table of the experiment file that makes it the default


def _auto(kinds: dict[str, Kind]) -> Tables:
    """Learners that err differently, for the rule to weigh. Only `esn` sees a sequence's course."""
    return {
        f"{name}-{learner}": {"inputs": [name], "learner": learner}
        for name, kind in kinds.items()
        for learner in ("kernel", "logistic", "esn")
        if learner != "esn" or kind == "sequences"
    }


def _compact(kinds: dict[str, Kind]) -> Tables:
    return {name: {"inputs": [name], "learner": "kernel", "select": "distil"} for name in kinds}


def _baseline(kinds: dict[str, Kind]) -> Tables:
    return {name: {"inputs": [name], "learner": "logistic"} for name in kinds}


def _paper(kinds: dict[str, Kind]) -> Tables:
    """Ivanov, Brester and Sopov: a Pareto ensemble on the joined features, a CNN on the frames."""
    members: Tables = {
        f"{name}-cnn": {"inputs": [name], "learner": "cnn"}
        for name, kind in kinds.items()
        if kind == "images"
    }
    if vectors := [name for name, kind in kinds.items() if kind != "images"]:
        members["ensemble"] = {
            "inputs": vectors,
            "learner": "pareto-ensemble",
            "components": 50,
            "select": True,
        }
    return members


def _detector(kinds: dict[str, Kind]) -> Tables:
    """Schwenker's laughter detector: an echo state network for each stream."""
    network = {"learner": "esn", "leak": 0.3, "direct": True}
    return {name: {"inputs": [name], **network} for name in kinds}


RECIPES = {
    "auto": Recipe(_auto, rule="weighted", metric="uar"),
    "compact": Recipe(_compact, rule="weighted", metric="uar"),
    "baseline": Recipe(_baseline, rule="product", metric="uar", default_with="members"),
    "paper": Recipe(_paper, rule="svm", metric="accuracy"),
    "detector": Recipe(_detector, rule="average", metric="uar", default_with="events"),
}


def default_recipe(document: dict[str, Any]) -> str:
    """Return the last recipe whose table the file has, and else `auto`.

    Members of one's own get the product rule, which needs no refits of them.
    """
    fitting = (name for name in reversed(RECIPES) if document.get(RECIPES[name].default_with or ""))
    return next(fitting, "auto")
