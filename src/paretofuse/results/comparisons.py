"""What a run's model is compared with."""

from typing import NamedTuple

from paretofuse.engine.graph import Key, Loader, Ref
from paretofuse.pipeline.plan import Plan
from paretofuse.values import Evaluation


class Rival(NamedTuple):
    name: str
    evaluation: Evaluation
    modality: str | None  # the only one that it reads
    difference: float  # the model's score less this one's, in the experiment's metric
    bounds: list[float] | None


def rivals_of(plan: Plan, value: Loader) -> list[Rival]:
    """None is listed twice, and none is the model itself."""
    compared, team = plan.outputs.comparisons, plan.experiment.team
    lone = {name: member.inputs[0] for name, member in team.items() if len(member.inputs) == 1}
    listed: list[tuple[Ref[Evaluation | None], str, str | None]] = [
        (compared.baseline, "Baseline recipe", None),
        *((ref, f"{n} alone (its members, fused)", n) for n, ref in compared.unimodal.items()),
        *((ref, f"{n} alone (logistic regression)", n) for n, ref in compared.modalities.items()),
        *((ref, f"Member {n} alone", lone.get(n)) for n, ref in compared.members.items()),
        (compared.trivial, plan.layout.target.trivial_system, None),
    ]
    leads, found = value(plan.outputs.differences), dict[Key, Rival]()
    for ref, name, modality in listed:
        if ref != plan.outputs.headline and (evaluation := value(ref)):
            found.setdefault(ref, Rival(name, evaluation, modality, *leads[ref]))
    return list(found.values())


def best_of_each_modality(rivals: list[Rival]) -> list[Rival]:
    """The best first. Hindsight picks them, which favours them and not the model."""
    best: dict[str, Rival] = {}
    for rival in sorted(rivals, key=lambda rival: rival.difference):
        if rival.modality:
            best.setdefault(rival.modality, rival)
    return list(best.values()) if len(best) > 1 else []
