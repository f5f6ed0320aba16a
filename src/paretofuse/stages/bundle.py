"""Stages that gather the final fold into a model, and describe what went into it."""

from itertools import compress
from typing import Any

import numpy as np

from paretofuse.model.framing import long_enough
from paretofuse.values import Bundle, Dataset, Front, Ints, Modality, Samples, Tested, Timing


def bundle(
    samples: Samples,
    datasets: dict[str, Dataset],
    members: dict[str, Tested],
    fusion: Tested,
    selection: Front | None,
    modalities: dict[str, dict[str, Any]],
    inputs: dict[str, list[str]],
    timing: dict[str, Any],
) -> Bundle:
    """A member that was not selected is left out, with any modality that only it reads."""
    kept = list(compress(members, selection.solutions[-1]) if selection else members)
    read = [name for name in datasets if any(name in inputs[member] for member in kept)]
    return Bundle(
        samples.classes,
        {name: Modality(modalities[name], datasets[name].names) for name in read},
        {name: inputs[name] for name in kept},
        {name: members[name].model for name in kept},
        fusion.model,
        Timing(**timing),
    )


def absent_rows(datasets: dict[str, Dataset], shortest: dict[str, int]) -> dict[str, Ints]:
    """The samples that lack each modality, or have too few steps of it for every member."""
    return {
        name: np.flatnonzero(~long_enough(dataset, shortest.get(name, 1)).present)
        for name, dataset in datasets.items()
    }


def short_rows(datasets: list[Dataset], shortest: int) -> Ints:
    """The samples that have one of a member's sequences, but too little of it."""
    lost = [each.present & ~long_enough(each, shortest).present for each in datasets]
    return np.flatnonzero(np.any(lost, axis=0))
