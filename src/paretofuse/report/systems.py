"""What a run's model is compared with."""

from typing import Any, NamedTuple

from paretofuse.experiment.graph import Key
from paretofuse.experiment.plan import Plan
from paretofuse.values import Evaluation


class Rival(NamedTuple):
    name: str
    evaluation: Evaluation
    modality: str | None  # the only one that it reads
    difference: float  # the model's score less this one's, in the experiment's metric
    bounds: list[float] | None


def rivals_of(plan: Plan, values: dict[str, Any]) -> list[Rival]:
    """None is listed twice, and none is the model itself."""
    keys, team = plan.results, plan.experiment.team
    inputs = {name: member.inputs for name, member in team.items()}
    lone = {name: own[0] for name, own in inputs.items() if len(own) == 1}
    found: dict[Key, tuple[str, Evaluation, str | None]] = {}
    found[keys["baseline"]] = "Baseline recipe", values["baseline"], None
    for role, title, modality_of in (
        ("unimodal", "{} alone (its members, fused)", str),
        ("modalities", "{} alone (logistic regression)", str),
        ("members", "Member {} alone", lone.get),
    ):
        for name, key in keys[role].items():
            found.setdefault(key, (title.format(name), values[role][name], modality_of(name)))
    found[keys["majority"]] = "Commonest class", values["majority"], None
    found.pop(keys["headline"], None)
    leads = values["differences"]
    return [Rival(*rival, *leads[key]) for key, rival in found.items() if key in leads]
