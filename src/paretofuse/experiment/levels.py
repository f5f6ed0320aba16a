"""Fusion levels: what `fusion.level` makes of the members."""

from typing import Any

from paretofuse.components import invalid
from paretofuse.errors import some
from paretofuse.learners.catalog import LEARNERS, LearnerSettings

Team = dict[str, LearnerSettings]


def at_level(team: Team, level: str, mid_level: dict[str, Any]) -> Team:
    """Early and mid-level fusion take the place of the members that they join; multi-level
    fusion adds both to them. A learner of images joins nothing, and always stays."""
    joined = {name: member for name, member in team.items() if member.takes != "images"}
    inputs = sorted({modality for member in joined.values() for modality in member.inputs})
    added: Team = {}
    if level in ("early", "multi") and len(joined) > 1:
        added["early-fusion"] = _merged(joined, inputs)
    if level in ("mid", "multi") and joined:
        added["mid-fusion"] = LEARNERS.parse(mid_level | {"learner": "mid-level", "inputs": inputs})
    kept = {n: m for n, m in team.items() if level == "multi" or not added or n not in joined}
    if taken := sorted(kept.keys() & added.keys()):
        raise invalid(
            {("members", taken[0]): "fusion.level adds a member of this name. Rename it."}
        )
    return dict(sorted((kept | added).items()))


def _merged(members: Team, inputs: list[str]) -> LearnerSettings:
    first, *others = (member.model_copy(update={"inputs": inputs}) for member in members.values())
    if any(other != first for other in others):
        text = (
            f"early fusion trains one learner, but the members {some(list(members))} have "
            "different settings. Make them alike, or list a member with several `inputs`."
        )
        raise invalid({("fusion",): text})
    return first
