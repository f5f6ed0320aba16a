"""Fusion levels: what `fusion.level` makes of the members."""

from typing import Any

from paretofuse.components import invalid
from paretofuse.errors import format_list
from paretofuse.learners.catalog import LEARNERS, LearnerSettings

Ensemble = dict[str, LearnerSettings]


def at_level(ensemble: Ensemble, level: str, mid_level: dict[str, Any]) -> Ensemble:
    """Early and mid-level fusion take the place of the members that they join; multi-level
    fusion adds both to them. A learner of images joins nothing, and always stays."""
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
    """One member for each learner, on all that it read. At least one has to read everything."""
    merged: dict[str, list[LearnerSettings]] = {}
    for member in members.values():
        own = {name for m in members.values() if m.learner == member.learner for name in m.inputs}
        merged.setdefault(member.learner, []).append(
            member.model_copy(update={"inputs": sorted(own)})
        )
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
