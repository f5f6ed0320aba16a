"""How much each member counts in each fold's fusion."""

from itertools import compress

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.experiment.schema import Experiment
from paretofuse.pipeline.teams import PlannedTeam
from paretofuse.targets.base import Target
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Floats, Front, Tested


def member_weights(
    members: dict[str, dict[str, Tested]],
    fusions: dict[str, Tested],
    selections: dict[str, Front | None],
    target: str,
) -> dict[str, dict[str, float]]:
    """By fold and member, its share of the weight. A fold whose rule has none is left out."""
    found = {}
    for fold, team in members.items():
        if (weights := _weights(fusions[fold], TARGETS[target])) is None:
            continue
        front = selections[fold]
        kept = list(compress(team, front.chosen) if front else team)
        owners = np.repeat(kept, [team[name].model.n_profiles for name in kept])
        found[fold] = {name: float(weights[owners == name].sum() / weights.sum()) for name in team}
    return found


def _weights(fusion: Tested, target: Target) -> Floats | None:
    """One for each classifier, of which a member may have several."""
    if fusion.model.name == "weighted":
        state = fusion.model.state
        return state["weights_"][state["teams_"].all(axis=1)][0]
    return target.tuned_weights(fusion)


def plan_weights(
    experiment: Experiment, teams: list[PlannedTeam]
) -> Ref[dict[str, dict[str, float]]] | None:
    if experiment.fusion.rule != "weighted" and not TARGETS[experiment.target].is_tuned:
        return None
    by_fold = {team.fold.name: team for team in teams}
    weights = delayed(member_weights)(
        members=value_of({f: {m.name: m.fitted for m in t.members} for f, t in by_fold.items()}),
        fusions=value_of({fold: team.fused() for fold, team in by_fold.items()}),
        selections=value_of({fold: team.selection for fold, team in by_fold.items()}),
        target=experiment.target,
    )
    return teams[0].layout.graph.add(weights, "Read the members' weights", Phase.SCORE)
