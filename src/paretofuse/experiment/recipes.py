"""An experiment's members: those that a recipe stands for, and what `fusion.level` adds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from paretofuse.components import invalid
from paretofuse.errors import format_list
from paretofuse.features.catalog import Kind
from paretofuse.learners.catalog import LEARNERS, LearnerSettings

Ensemble = dict[str, LearnerSettings]


def at_level(ensemble: Ensemble, level: str, mid_level: dict[str, Any]) -> Ensemble:
    """Return the members after early, mid-level or multi-level fusion has been applied.

    Early and mid-level fusion replace the members that they join, and multi-level fusion adds both
    to them. A learner of images joins nothing, and always stays.
    """
    joined = {name: member for name, member in ensemble.items() if member.takes != "images"}
    inputs = sorted({modality for member in joined.values() for modality in member.inputs})
    added: Ensemble = {}
    if level in ("early", "multi") and len(joined) > 1:
        added |= _early(joined, inputs)
    if level in ("mid", "multi") and joined:
        added["mid-fusion"] = LEARNERS.parse(mid_level | {"learner": "mid-level", "inputs": inputs})
    kept = {n: m for n, m in ensemble.items() if level == "multi" or not added or n not in joined}
    if taken := sorted(kept.keys() & added.keys()):
        raise invalid(
            {("members", taken[0]): "fusion.level adds a member of this name. Rename it."}
        )
    return dict(sorted((kept | added).items()))


def _early(members: Ensemble, inputs: list[str]) -> Ensemble:
    """Return one member for each learner, on all that it read. One must read every input."""
    merged: dict[str, list[LearnerSettings]] = {}
    for member in members.values():
        own = {name for m in members.values() if m.learner == member.learner for name in m.inputs}
        widened = member.model_copy(update={"inputs": sorted(own)})
        merged.setdefault(member.learner, []).append(widened)
    alike = all(other == first for first, *others in merged.values() for other in others)
    if not alike or all(first.inputs != inputs for first, *_ in merged.values()):
        text = (
            f"early fusion trains one learner, but the members {format_list(list(members))} have "
            "different settings. Make them alike, or list a member with several `inputs`."
        )
        raise invalid({("fusion",): text})
    return {
        f"early-{name if len(merged) > 1 else 'fusion'}": each[0] for name, each in merged.items()
    }


Tables = dict[str, dict[str, Any]]  # what a user could write under [members]


class Recipe(NamedTuple):
    """The members, fusion rule and metric that an experiment gets by default."""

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
