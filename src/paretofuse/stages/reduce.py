"""The stage that standardises a modality and reduces it by PCA."""

from paretofuse.errors import InputError
from paretofuse.learners.reducer import fit_reducer
from paretofuse.values import Dataset, Fold, Reduction


def reduce(fold: Fold, dataset: Dataset, components: int | None) -> Reduction:
    """Refitted in each inner split, so that no inner score has seen its own test groups."""
    trains = [split.among(dataset.present).train for split in (fold.outer, *fold.inner)]
    if min(map(len, trains)) < 2:
        raise InputError(
            "a training set has fewer than two samples with this modality. "
            "Add samples, or leave the modality out of `use`."
        )
    if components is not None:
        # A mask refers to components by rank, so every split must have equally many.
        width = dataset.table(trains[0][:1]).shape[1]
        components = min(components, width, min(map(len, trains)) - 1)
    outer, *inner = (fit_reducer(dataset.table(rows), components) for rows in trains)
    return Reduction(outer, inner)
