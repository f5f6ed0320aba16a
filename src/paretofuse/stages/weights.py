"""How much each member counts in each fold's fusion."""

from itertools import compress

import numpy as np

from paretofuse.values import Floats, Front, Tested


def member_weights(
    members: dict[str, dict[str, Tested]],
    fusions: dict[str, Tested],
    selections: dict[str, Front | None],
) -> dict[str, dict[str, float]]:
    """By fold and member, its share of the weight. A fold whose rule has none is left out."""
    found = {}
    for fold, team in members.items():
        if (weights := _weights(fusions[fold])) is None:
            continue
        front = selections[fold]
        kept = list(compress(team, front.solutions[-1]) if front else team)
        owners = np.repeat(kept, [team[name].model.n_profiles for name in kept])
        found[fold] = {name: float(weights[owners == name].sum() / weights.sum()) for name in team}
    return found


def _weights(fusion: Tested) -> Floats | None:
    """One for each classifier, of which a member may have several."""
    if fusion.model.name == "weighted":
        state = fusion.model.state
        return state["weights_"][state["teams_"].all(axis=1)][0]
    return fusion.detector.weights if fusion.detector else None
