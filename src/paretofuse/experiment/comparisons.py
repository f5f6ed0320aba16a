"""Planning what the report says about fusion: whether it helped, and what counted in it."""

from itertools import compress
from typing import Any

from paretofuse.experiment.graph import Graph, Key, call, keys_in
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.teams import PlannedTeam

RIVALS = "baseline", "unimodal", "modalities", "members", "majority"


def unimodal(graph: Graph, experiment: Experiment, teams: list[PlannedTeam]) -> dict[str, Key]:
    """The score of fusing each modality's own members, if it has several.

    Fusing learners gains something even on one modality, which must not pass for another's help.
    """
    layout, rule, found = teams[0].layout, experiment.fusion, {}
    fusions = [graph.stages[team.fused()].call.inputs for team in teams]
    for modality in experiment.used:
        own = [member.inputs == [modality] for member in experiment.team.values()]
        if not 1 < sum(own) < len(own):
            continue
        inputs = {
            "samples": layout.samples,
            "folds": [team.fold.key for team in teams],
            "members": [list(compress(each["members"], own)) for each in fusions],
            "out_of_fold": [list(compress(each["out_of_fold"], own)) for each in fusions],
        }
        settings = {"schemes": [team.scheme() for team in teams], "unit": layout.unit}
        stage = call("stages.alternatives:fused_alone", inputs, settings, uses=rule)
        seconds = len(teams) * rule.seconds(layout.corpus.n_rows)
        found[modality] = graph.add(stage, "Score each modality alone", seconds=seconds)
    return found


def differences(graph: Graph, results: dict[str, Any], metric: str) -> Key:
    """Between the headline and each rival, by the rival's key."""
    rivals = {key: key for key in keys_in([results[role] for role in RIVALS])}
    inputs = {"samples": results["samples"], "headline": results["headline"], "rivals": rivals}
    stage = call("stages.scores:differences", inputs, {"metric": metric})
    return graph.add(stage, "Compare scores", seconds=0.03 * len(rivals))


def weights(graph: Graph, experiment: Experiment, teams: list[PlannedTeam]) -> Key | None:
    if experiment.fusion.rule != "weighted" and not experiment.events:
        return None
    by_fold = {team.fold.name: team for team in teams}
    inputs = {
        "members": {f: {m.name: m.fitted for m in team.members} for f, team in by_fold.items()},
        "fusions": {fold: team.fused() for fold, team in by_fold.items()},
        "selections": {fold: team.selection for fold, team in by_fold.items()},
    }
    return graph.add(call("stages.weights:member_weights", inputs), "Read the members' weights")
