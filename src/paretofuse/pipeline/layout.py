"""Planning an experiment's datasets and folds, which all of its members share."""

from dataclasses import dataclass

from paretofuse.engine.graph import Call, Extraction, Graph, Phase, Ref, delayed, value_of
from paretofuse.features.datasets import derive
from paretofuse.inputs.corpus import Corpus
from paretofuse.inputs.resolved import (
    ModalityFiles,
    ResolvedData,
    ResolvedExperiment,
    TableFile,
    hashed_arguments,
)
from paretofuse.model.groups import normalise
from paretofuse.pipeline.folds import PlannedFold, plan_folds
from paretofuse.store import digests
from paretofuse.targets.base import Target
from paretofuse.targets.catalog import TARGETS
from paretofuse.values import Dataset, Samples


@dataclass(frozen=True)
class Layout:
    """References to an experiment's data and folds, on which any members can be planned.

    Attributes
    ----------
    datasets : each modality as it was extracted.
    inputs : each modality as the members read it, with a row for each sample.
    gaps : where a manifest row has many samples, the share of them that lacks each modality.
    outer : the outer folds of every repeat, whose test rows are scored.
    final : the fold that trains the deployable model.
    evaluation_digest : equal for two layouts if their samples, labels and outer folds are.
    unit : what counts once in a score, "sample" or "group".
    """

    graph: Graph
    data: ResolvedData
    target: Target
    samples: Ref[Samples]
    datasets: dict[str, Ref[Dataset]]
    inputs: dict[str, Ref[Dataset]]
    gaps: Call[dict[str, float]] | None
    outer: list[PlannedFold]
    final: PlannedFold
    evaluation_digest: str
    unit: str

    @property
    def corpus(self) -> Corpus:
        return self.data.corpus

    @property
    def folds(self) -> list[PlannedFold]:
        """The outer folds and then the final one, each listed once."""
        return list(dict.fromkeys([*self.outer, self.final]))


def plan_layout(graph: Graph, resolved: ResolvedExperiment) -> Layout:
    """Plan the extraction of each modality, the reading of the labels, and the folds."""
    experiment, data, corpus = resolved.experiment, resolved.data, resolved.data.corpus
    datasets = {name: plan_dataset(graph, name, files) for name, files in data.modalities.items()}
    sources = [plan_dataset(graph, name, files) for name, files in data.label_sources.items()]
    samples, inputs, truth, gaps = corpus.plan_samples(graph, datasets, sources)
    if experiment.corpus.normalise:
        inputs = dict(inputs)  # it may be `datasets` itself
        for name, dataset in inputs.items():
            call = delayed(normalise)(samples=value_of(samples), dataset=value_of(dataset))
            inputs[name] = graph.add(call, f"Normalise {name}", Phase.PREPARE)
    outer, final = plan_folds(graph, corpus, experiment.evaluation, samples)
    target, unit = TARGETS[experiment.target], experiment.evaluation.unit
    columns = [corpus.manifest.ids, truth, corpus.units, corpus.parts]
    digest = digests.of_json([columns, [fold.name for fold in outer], unit])
    return Layout(graph, data, target, samples, datasets, inputs, gaps, outer, final, digest, unit)


def plan_dataset(graph: Graph, name: str, files: ModalityFiles) -> Ref[Dataset]:
    """Plan one modality's dataset: read its table, or extract it from each sample's file."""
    settings, licence = files.settings, files.settings.licence_note()
    if isinstance(files, TableFile):
        return graph.add(files.read, f"Read {name}", Phase.EXTRACT, seconds=0.2, licence=licence)
    source = files.settings.source()
    dataset = graph.add(
        files.assembly,
        f"Extract {source.extractor if source else name}",
        Phase.EXTRACT,
        seconds=0.05 + files.n_uncached * files.extracted.seconds_per_clip,
        licence=files.extracted.licence_note(),
        extraction=Extraction(files.extractor, files.ids, files.digests, files.urls),
    )
    if not source:
        return dataset
    derived = delayed(derive, uses=settings)(
        dataset=value_of(dataset),
        extractor=settings.extractor,
        arguments=hashed_arguments(settings),
    )
    seconds = 0.01 * len(files.ids)
    return graph.add(derived, f"Derive {name}", Phase.EXTRACT, seconds=seconds, licence=licence)
