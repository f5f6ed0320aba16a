"""An experiment with its files found, hashed and checked. A plan is compiled from this alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from paretofuse.engine.graph import Call, delayed, supplied, unhashed
from paretofuse.experiment.schema import Experiment
from paretofuse.features.catalog import ClipSettings, ExtractorSettings
from paretofuse.features.extraction import read_table
from paretofuse.features.shards import assemble, extract_shard
from paretofuse.features.tables.settings import TableSettings
from paretofuse.inputs.corpus import Corpus
from paretofuse.values import Dataset


@dataclass(frozen=True)
class ClipFiles:
    """A modality's file for each sample. `urls` and `digests` are None where a sample has none."""

    settings: ClipSettings  # with any pretrained model pinned to its content
    ids: list[str]
    urls: list[str | None]
    digests: list[str | None]
    is_required: bool  # whether some file must turn out to have the modality
    n_uncached: int = 0

    @property
    def extracted(self) -> ClipSettings:
        """What is extracted from the files: the modality, or what it is derived from."""
        return self.settings.source() or self.settings

    @cached_property
    def extractor(self) -> Call[Any]:
        """The call that extracts a batch of clips. They are cached under its key."""
        settings = self.extracted
        return delayed(extract_shard, uses=settings)(
            store=supplied(),
            extraction_key=supplied(),
            extractor=settings.extractor,
            arguments=hashed_arguments(settings),
            locations=unhashed(settings.locations()),
            urls=supplied(),
            lineage=supplied(),
        )

    @cached_property
    def assembly(self) -> Call[Dataset]:
        """The call that joins the extracted clips into a dataset."""
        return delayed(assemble, identity=[self.extractor.key, self.digests])(
            shards=supplied(),
            clips=unhashed(self.digests),
            urls=unhashed(self.urls),
            required=self.is_required,
        )


class TableFile(NamedTuple):
    """A modality's table of features, and the call that reads it."""

    settings: TableSettings
    url: str
    read: Call[Dataset]

    @classmethod
    def of(
        cls, settings: TableSettings, url: str, digest: str | None, corpus: Corpus
    ) -> "TableFile":
        """Describe the reading of a table for the samples of this corpus."""
        ids = corpus.manifest.ids
        read = delayed(read_table, uses=settings, identity=ids)(
            extractor=settings.extractor,
            arguments=hashed_arguments(settings),
            url=unhashed(url),
            digest=digest,
            ids=unhashed(ids),
            reserved=sorted(corpus.settings.columns().values()),
            is_manifest=url == corpus.manifest.url,
        )
        return cls(settings, url, read)


ModalityFiles = ClipFiles | TableFile


@dataclass(frozen=True, eq=False)
class ResolvedData:
    """A corpus and its files. The cells of a sweep that have the same data share one of these."""

    corpus: Corpus
    modalities: dict[str, ModalityFiles]  # those that some member reads
    label_sources: dict[str, ModalityFiles]  # those that the corpus needs to label its samples


class ResolvedExperiment(NamedTuple):
    """An experiment with its checked data, and the notices about its settings."""

    experiment: Experiment
    data: ResolvedData
    notices: list[str]  # about its settings; those about the corpus are the corpus's own


def hashed_arguments(settings: ExtractorSettings) -> dict[str, Any]:
    """Return an extractor's arguments without those that only say where something lies."""
    return {k: v for k, v in settings.arguments().items() if k not in settings.locations()}
