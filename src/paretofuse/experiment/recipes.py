"""Recipes: the members, fusion rule and metric that a name stands for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from paretofuse.features.catalog import Kind

Tables = dict[str, dict[str, Any]]  # what a user could write under [members]


class Recipe(NamedTuple):
    members: Callable[[dict[str, Kind]], Tables]  # given the kind of each modality in use
    rule: str
    metric: str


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


RECIPES = {
    "baseline": Recipe(_baseline, rule="product", metric="uar"),
    "paper": Recipe(_paper, rule="svm", metric="accuracy"),
}
