"""The gate that a new model has to pass to reach production unattended."""

from paretofuse.errors import ConflictError, InputError
from paretofuse.model.predictor import Model
from paretofuse.store.registry import PRODUCTION, Registry, Version
from paretofuse.targets.metrics import METRICS
from paretofuse.versions.frozen import Extract, FrozenSet
from paretofuse.versions.training import Training


def promote_if_no_worse(
    registry: Registry,
    new: Version,
    frozen: FrozenSet,
    metric: str,
    extract: Extract | None = None,
) -> tuple[bool, str]:
    """Whether it was promoted, and a sentence that says why."""
    history = registry.history(new.name)
    old = history.at(PRODUCTION)
    if old == new:
        return False, f"{new} is in production already."
    if new.number in history.rolled_back:
        return False, f"{new} is not promoted, for it has been rolled back before."
    try:
        scores = []
        for version in filter(None, (new, old)):
            model = Model.published(version)
            training = Training.behind(model, registry.store)
            scores.append(frozen.judge(model, training, extract).scores[metric])
        rival = f"{scores[1]:.1%} for {old}" if old else "nothing in production"
        name = METRICS[metric].label
        why = f"its {name} on {len(frozen)} frozen samples is {scores[0]:.1%}, against {rival}."
        if scores[0] < scores[-1]:
            return False, f"{new} is not promoted: {why}"
        registry.move(PRODUCTION, new, expected=old, why=why)
    except (InputError, ConflictError) as error:
        return False, f"{new} is not promoted. {error}"
    return True, f"{new} is now in production: {why}"
