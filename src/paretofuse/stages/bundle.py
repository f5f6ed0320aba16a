"""Stages that gather the final fold into a model, and describe what went into it."""

from typing import Any

import numpy as np

from paretofuse.values import Bundle, Dataset, Ints, Modality, Samples, Tested


def bundle(
    samples: Samples,
    datasets: dict[str, Dataset],
    members: dict[str, Tested],
    fusion: Tested,
    modalities: dict[str, dict[str, Any]],
    inputs: dict[str, list[str]],
) -> Bundle:
    return Bundle(
        samples.classes,
        {name: Modality(modalities[name], dataset.names) for name, dataset in datasets.items()},
        inputs,
        {name: member.model for name, member in members.items()},
        fusion.model,
    )


def absent_rows(datasets: dict[str, Dataset]) -> dict[str, Ints]:
    return {name: np.flatnonzero(~dataset.present) for name, dataset in datasets.items()}
