"""The stage that standardises a modality and reduces it."""

import numpy as np

from paretofuse.engine.graph import Graph, Phase, Ref, delayed, value_of
from paretofuse.errors import InputError
from paretofuse.pipeline.folds import PlannedFold
from paretofuse.pipeline.member_spec import MemberSpec
from paretofuse.values import Dataset, Floats, Fold, Ints, Reduction
from paretofuse.values.arrays import resampled

# A reducer of steps learns from evenly spaced ones: this many values, or this many steps if more.
MOST_VALUES, FEWEST_STEPS = 4_000_000, 2000


def reduce(
    fold: Fold,
    dataset: Dataset,
    components: int | None,
    method: str = "pca",
    seed: int = 0,
    of_steps: bool = False,
) -> Reduction:
    """Refitted in each inner split, so that no inner score has seen its own test groups."""
    from paretofuse.learners.reducer import fit_reducer

    of_steps = of_steps and dataset.offsets is not None  # frames are steps already
    trains = [split.among(dataset.present).train for split in (fold.outer, *fold.inner)]
    if min(map(len, trains)) < 2:
        raise InputError(
            "a training set has fewer than two samples with this modality. "
            "Add samples, or leave the modality out of `use`."
        )

    def table(rows: Ints) -> Floats:
        return _steps(dataset, rows) if of_steps else dataset.table(rows)

    if components is not None:
        # A mask refers to components by rank, so every split must have equally many.
        n_rows = min(dataset.lengths[rows].sum() if of_steps else len(rows) for rows in trains)
        components = int(min(components, n_rows - 1, FEWEST_STEPS if of_steps else n_rows))
        if method in ("pca", "oja"):
            components = min(components, table(trains[0][:1]).shape[1])
    outer, *inner = (fit_reducer(table(rows), components, method, seed) for rows in trains)
    return Reduction(outer, inner)


def _steps(dataset: Dataset, rows: Ints) -> Floats:
    assert dataset.offsets is not None
    lengths = dataset.lengths[rows]
    steps = resampled(dataset.offsets[rows], lengths, lengths)
    count = min(len(steps), max(FEWEST_STEPS, MOST_VALUES // dataset.values.shape[1]))
    return dataset.values[steps[np.arange(count) * len(steps) // count]]


def plan_reductions(graph: Graph, spec: MemberSpec, fold: PlannedFold) -> list[Ref[Reduction]]:
    """Plan one for each of a member's inputs, or none if it reads whole images."""
    member, is_online = spec.member, spec.member.reducer != "pca"
    if member.takes == "images":
        return []
    verb, seconds_per_value = ("Reduce", 5e-7) if member.components else ("Standardise", 3e-8)
    online_seconds = 0.5 * (1 + spec.inner_folds) if is_online else 0
    return [
        graph.add(
            delayed(reduce)(
                fold=value_of(fold.ref),
                dataset=value_of(dataset),
                components=member.components,
                method=member.reducer,
                seed=(spec.seed or 0) if is_online else 0,  # so that members can share a PCA
                of_steps=member.framing() is not None,
            ),
            f"{verb} {modality}",
            Phase.PREPARE,
            fold.name,
            seconds=seconds_per_value * spec.n_samples * width + online_seconds,
        )
        for modality, dataset, width in zip(member.inputs, spec.datasets, spec.widths, strict=True)
    ]
