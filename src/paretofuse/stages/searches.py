"""The half of a search that runs in the flow: it proposes candidates and is told their scores."""

from typing import Any

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.search.problems import FanOut, design_networks, select_features
from paretofuse.search.racing import Race
from paretofuse.values import Fold, Front, Reduction


def select(
    fan_out: FanOut,
    fold: Fold,
    reductions: list[Reduction],
    algorithm: str,
    arguments: dict[str, Any],
    **settings: Any,
) -> Front:
    return select_features(
        ALGORITHMS.build(algorithm, arguments),
        Race(fan_out, sum(len(split.train) for split in fold.inner), ALGORITHMS[algorithm].races),
        n_features=sum(reduction.outer.width for reduction in reductions),
        **settings,
    )


def design(fan_out: FanOut, algorithm: str, arguments: dict[str, Any], **settings: Any) -> Front:
    return design_networks(ALGORITHMS.build(algorithm, arguments), fan_out, **settings)
