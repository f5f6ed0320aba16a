"""Warnings about a plan that can run, but should perhaps not."""

import math
from collections.abc import Callable, Iterator

from paretofuse.experiment.schema import Experiment
from paretofuse.inputs.corpus import Corpus
from paretofuse.values import Framing

WEIGHTS_PER_SAMPLE = 20  # above this a network counts as far too large
ERROR, RISK = 0.1, 0.05


def samples_needed(weights: int, units: int) -> float:
    """The VC bound without its constants, so an order of magnitude and no more."""
    capacity = weights * math.log(max(units, 2))
    return (capacity * math.log(1 / ERROR) + math.log(1 / RISK)) / ERROR


def oversized_networks(
    experiment: Experiment, corpus: Corpus, width_of: Callable[[str], int]
) -> Iterator[str]:
    for name, member in experiment.team.items():
        # A search sets the size itself, and finding a table's width means reading it.
        if member.searched or member.network_size([1], 2) is None:
            continue
        n_samples, n_classes = corpus.n_rows, len(corpus.class_counts)
        framing = member.framing()
        factor = Framing(**framing).values_per_feature if framing else 1
        widths = [factor * (member.components or width_of(each)) for each in member.inputs]
        weights, units = member.network_size(widths, n_classes) or (0, 0)
        if weights > WEIGHTS_PER_SAMPLE * n_samples:
            order = round(math.log10(samples_needed(weights, units)))
            yield (
                f"The network of {name} is far too large for {n_samples} samples: it has about "
                f"{weights:,} weights, for which the sample-size guide asks for some 1e{order}. "
                "Shrink it, set `components`, or split its inputs among several members."
            )
