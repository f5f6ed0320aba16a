"""The targets by name. A stage that looks one up here has the targets' code in its cache key."""

from paretofuse.targets.base import Target
from paretofuse.targets.classes.target import Classification
from paretofuse.targets.events.target import EventDetection

TARGETS: dict[str, Target] = {each.name: each for each in (Classification(), EventDetection())}
SCORE_FIELDS = tuple({name: None for each in TARGETS.values() for name in each.score_fields})
