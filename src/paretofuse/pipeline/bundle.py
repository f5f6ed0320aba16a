"""Stages that gather the final fold into a model, and describe what went into it."""

from itertools import compress
from typing import Any

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, value_of
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ExtractorSettings
from paretofuse.features.tables.settings import TableSettings
from paretofuse.model.inference import long_enough
from paretofuse.pipeline.ensembles import PlannedEnsemble
from paretofuse.pipeline.fusion import timing_of
from paretofuse.pipeline.layout import Layout
from paretofuse.store import files
from paretofuse.targets.base import Target
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import (
    Bundle,
    Dataset,
    FitResult,
    Floats,
    Front,
    Grouping,
    Ints,
    Modality,
    Samples,
    Timing,
)


def bundle(
    samples: Samples,
    datasets: dict[str, Dataset],
    members: dict[str, FitResult],
    fusion: FitResult,
    selection: Front | None,
    modalities: dict[str, dict[str, Any]],
    inputs: dict[str, list[str]],
    timing: dict[str, Any],
    grouping: dict[str, Any] | None,
) -> Bundle:
    """A member that was not selected is left out, with any modality that only it reads."""
    kept = list(compress(members, selection.chosen) if selection else members)
    read = [name for name in datasets if any(name in inputs[member] for member in kept)]
    return Bundle(
        samples.classes,
        {name: Modality(modalities[name], datasets[name].names) for name in read},
        {name: inputs[name] for name in kept},
        {name: members[name].model for name in kept},
        fusion.model,
        Timing(**timing),
        fusion.detector,
        Grouping(**grouping) if grouping else None,
        samples.target,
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


def plan_bundle(final: PlannedEnsemble) -> Ref[Bundle]:
    experiment, layout = final.experiment, final.layout
    uses = {"normalised": experiment.corpus.normalise, "pooled": layout.unit == "group"}
    bundled = delayed(bundle)(
        samples=value_of(layout.samples),
        datasets=value_of(layout.datasets),
        members=value_of({member.name: member.fitted for member in final.members}),
        fusion=value_of(final.fused()),
        selection=value_of(final.selection),
        modalities={name: _portable(own.settings) for name, own in layout.data.modalities.items()},
        inputs={name: member.inputs for name, member in experiment.ensemble.items()},
        timing=timing_of(experiment.fusion),
        grouping={"column": experiment.corpus.group, **uses} if any(uses.values()) else None,
    )
    return layout.graph.add(bundled, "Bundle the model", Phase.FUSE)


def plan_absent(layout: Layout, experiment: Experiment) -> Ref[dict[str, Ints]]:
    members, fewest = experiment.ensemble.values(), layout.target.fewest_steps
    shortest = {
        name: fewest(min(member.shortest for member in members if name in member.inputs))
        for name in experiment.used
    }
    count = delayed(absent_rows)(datasets=value_of(layout.datasets), shortest=shortest)
    return layout.graph.add(count, "Count modalities", Phase.SCORE)


def plan_too_short(layout: Layout, experiment: Experiment) -> dict[str, Ref[Ints]]:
    return {
        name: layout.graph.add(
            delayed(short_rows)(
                datasets=value_of([layout.datasets[modality] for modality in member.inputs]),
                shortest=member.shortest,
            ),
            "Count modalities",
            Phase.SCORE,
        )
        for name, member in experiment.ensemble.items()
        if layout.target.fewest_steps(member.shortest) > 1
    }


def _portable(modality: ExtractorSettings) -> dict[str, Any]:
    """A model knows a table by its file name alone, wherever the corpus lay."""
    table = modality.model_dump(mode="json")
    if isinstance(modality, TableSettings):
        table["path"] = files.file_name(modality.path.replace("\\", "/"))
    return table


def member_weights(
    members: dict[str, dict[str, FitResult]],
    fusions: dict[str, FitResult],
    selections: dict[str, Front | None],
    target: str,
) -> dict[str, dict[str, float]]:
    """By fold and member, its share of the weight. A fold whose rule has none is left out."""
    found = {}
    for fold, ensemble in members.items():
        if (weights := _weights(fusions[fold], TARGETS[target])) is None:
            continue
        front = selections[fold]
        kept = list(compress(ensemble, front.chosen) if front else ensemble)
        owners = np.repeat(kept, [ensemble[name].model.n_profiles for name in kept])
        found[fold] = {
            name: float(weights[owners == name].sum() / weights.sum()) for name in ensemble
        }
    return found


def _weights(fusion: FitResult, target: Target) -> Floats | None:
    """One for each classifier, of which a member may have several."""
    if fusion.model.name == "weighted":
        state = fusion.model.state
        return state["weights_"][state["subsets_"].all(axis=1)][0]
    return target.tuned_weights(fusion)


def plan_weights(
    experiment: Experiment, ensembles: list[PlannedEnsemble]
) -> Ref[dict[str, dict[str, float]]] | None:
    if experiment.fusion.rule != "weighted" and not TARGETS[experiment.target].is_tuned:
        return None
    by_fold = {ensemble.fold.name: ensemble for ensemble in ensembles}
    weights = delayed(member_weights)(
        members=value_of({f: {m.name: m.fitted for m in t.members} for f, t in by_fold.items()}),
        fusions=value_of({fold: ensemble.fused() for fold, ensemble in by_fold.items()}),
        selections=value_of({fold: ensemble.selection for fold, ensemble in by_fold.items()}),
        target=experiment.target,
    )
    return ensembles[0].layout.graph.add(weights, "Read the members' weights", Phase.SCORE)
