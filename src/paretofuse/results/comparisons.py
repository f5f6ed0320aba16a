"""What a run's model is compared with."""

from typing import NamedTuple

from paretofuse.engine.graph import Key, Loader, Ref
from paretofuse.pipeline.plan import Plan
from paretofuse.values import Evaluation


class Comparison(NamedTuple):
    name: str
    evaluation: Evaluation
    modality: str | None  # the only one that it reads
    difference: float  # the model's score less this one's, in the experiment's metric
    bounds: list[float] | None


def comparisons_of(plan: Plan, value: Loader) -> list[Comparison]:
    """None is listed twice, and none is the model itself."""
    compared, ensemble = plan.outputs.comparisons, plan.experiment.ensemble
    lone = {name: member.inputs[0] for name, member in ensemble.items() if len(member.inputs) == 1}
    listed: list[tuple[Ref[Evaluation | None], str, str | None]] = [
        (compared.baseline, "Baseline recipe", None),
        *((ref, f"{n} alone (its members, fused)", n) for n, ref in compared.unimodal.items()),
        *((ref, f"{n} alone (logistic regression)", n) for n, ref in compared.modalities.items()),
        *((ref, f"Member {n} alone", lone.get(n)) for n, ref in compared.members.items()),
        (compared.trivial, plan.layout.target.trivial_system, None),
    ]
    leads, found = value(plan.outputs.differences), dict[Key, Comparison]()
    for ref, name, modality in listed:
        if ref != plan.outputs.headline and (evaluation := value(ref)):
            found.setdefault(ref, Comparison(name, evaluation, modality, *leads[ref]))
    return list(found.values())


def best_of_each_modality(comparisons: list[Comparison]) -> list[Comparison]:
    """The best first. Hindsight picks them, which favours them and not the model."""
    best: dict[str, Comparison] = {}
    for comparison in sorted(comparisons, key=lambda comparison: comparison.difference):
        if comparison.modality:
            best.setdefault(comparison.modality, comparison)
    return list(best.values()) if len(best) > 1 else []
