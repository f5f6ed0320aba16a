"""Planning the scores that help a user choose what to deploy."""

from typing import Any

from paretofuse.experiment.graph import Graph, Key, call
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.teams import PlannedTeam, timing_of

HALVINGS = 3


def smaller(experiment: Experiment) -> dict[str, Experiment]:
    """By `search.max_share`, the same experiment with ever fewer features."""
    if not any(member.select == "distil" for member in experiment.team.values()):
        return {}
    shares = [experiment.search.max_share / 2**n for n in range(1, HALVINGS + 1)]
    searches = [experiment.search.model_copy(update={"max_share": share}) for share in shares]
    return {f"{s.max_share:g}": experiment.model_copy(update={"search": s}) for s in searches}


def without_each(graph: Graph, experiment: Experiment, teams: list[PlannedTeam]) -> Key | None:
    if experiment.events or len(experiment.used) < 2:
        return None
    inputs = _tested(teams) | {
        "datasets": teams[0].layout.inputs,
        "fusions": [t.fused() for t in teams],
    }
    settings = {
        "inputs": [member.inputs for member in experiment.team.values()],
        "timing": timing_of(experiment.fusion),
        "unit": teams[0].layout.unit,
    }
    stage = call("stages.alternatives:without_each", inputs, settings, uses=experiment.fusion)
    return graph.add(stage, "Score without each modality", seconds=0.05 * len(experiment.used))


def along_the_front(graph: Graph, teams: list[PlannedTeam], final: PlannedTeam) -> Key | None:
    if not final.selection:
        return None
    inputs = _tested(teams) | {
        "out_of_fold": [t.out_of_fold() for t in teams],
        "final": final.selection,
    }
    settings = {"schemes": [team.scheme() for team in teams], "unit": final.layout.unit}
    stage = call("stages.alternatives:along_the_front", inputs, settings, uses=final.rule)
    return graph.add(stage, "Score the front", seconds=0.1 * len(final.members))


def _tested(teams: list[PlannedTeam]) -> dict[str, Any]:
    return {
        "samples": teams[0].layout.samples,
        "folds": [team.fold.key for team in teams],
        "members": [[member.fitted for member in team.members] for team in teams],
        "selections": [team.selection for team in teams],
    }
