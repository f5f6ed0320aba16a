"""Planning each modality's dataset. Its computation is in `paretofuse.features`."""

from paretofuse.engine.graph import Extraction, Graph, Phase, Ref, delayed, value_of
from paretofuse.features.datasets import derive
from paretofuse.inputs.resolved import ModalityFiles, TableFile, hashed_arguments
from paretofuse.values import Dataset


def plan_dataset(graph: Graph, name: str, files: ModalityFiles) -> Ref[Dataset]:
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
