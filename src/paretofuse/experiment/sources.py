"""Planning each modality's dataset, and looking at its files before any work starts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from paretofuse.corpus import paths
from paretofuse.corpus.formats import expect_small
from paretofuse.corpus.segments import clip_digest, file_of
from paretofuse.errors import ClipProblem, InputError, Problems, WeightsError
from paretofuse.experiment.bad_clips import BadClips
from paretofuse.experiment.corpus import Corpus, read_corpus
from paretofuse.experiment.graph import Call, Graph, Key, call
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS, ClipSettings, ExtractorSettings, TableSettings
from paretofuse.features.datasets import inspect_file, read_table
from paretofuse.features.opening import HeldFile
from paretofuse.features.pretrained import PretrainedSettings
from paretofuse.model.inputs import Inputs
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.backends import is_remote
from paretofuse.store.fingerprints import ReadAll, fingerprints, read_here
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Bundle, Dataset

S = TypeVar("S", bound=ExtractorSettings)


class Listing(NamedTuple):
    """One modality's file for each sample, and where they were listed."""

    url: str
    ids: list[str]
    urls: list[str | None]
    lines: Sequence[int] | None = None  # in a corpus's manifest; None for a model's inputs

    def no_such_file(self, row: int) -> str:
        if self.lines is None:
            return "there is no such file. Check the path."
        return (
            f"there is no such file (line {self.lines[row]} of {files.file_name(self.url)}). "
            "Paths start at the manifest's folder, or at corpus.folder."
        )


class Sources:
    def __init__(
        self,
        store: Store,
        beside: str,
        track: Tracker = untracked,
        bad: BadClips | None = None,
        read_all: ReadAll = read_here,
        inspect_remote: bool = True,
    ) -> None:
        self.graph = Graph()
        self._store, self._beside, self._track, self._bad = store, beside, track, bad or BadClips()
        self._read_all, self._inspect_remote = read_all, inspect_remote
        self._found: dict[object, dict[str, str]] = {}  # modalities often share their files
        self._pinned: dict[str, PretrainedSettings] = {}  # so that all of a plan has one revision
        self._corpora: dict[str, Corpus] = {}
        self._tables: dict[Key, Dataset] = {}

    def corpus(self, settings: CorpusSettings, file_columns: list[str]) -> Corpus:
        if (known := repr((settings, file_columns))) not in self._corpora:
            self._corpora[known] = read_corpus(settings, file_columns, self._beside, self._bad)
        return self._corpora[known]

    def table(self, read: Call) -> Dataset:
        """Make the call that reads a table. Planning and the audit share its result."""
        if read.key not in self._tables:
            self._tables[read.key] = read_table(**read.settings, **read.given)
        return self._tables[read.key]

    def forget_tables(self) -> None:
        self._tables.clear()

    def dataset(self, name: str, modality: ExtractorSettings, corpus: Corpus) -> Key:
        """Raises one InputError with all that a quick look finds wrong with the files."""
        if isinstance(modality, TableSettings):
            return self._table(name, modality, corpus)
        assert isinstance(modality, ClipSettings)
        manifest = corpus.manifest
        urls = manifest.clips(modality.column)
        if not any(urls):
            raise InputError(f"{manifest.url}: {modality.column} names no file. Fill it in.")
        listing = Listing(manifest.url, manifest.ids, urls, manifest.rows.index)
        with _blaming_model_of(name):
            return self._clips(name, self.pinned(modality), listing)

    def pinned(self, modality: S) -> S:
        """The same settings, with a pretrained model fetched and its content in `revision`."""
        if not isinstance(modality, PretrainedSettings):
            return modality
        if (known := repr(modality)) not in self._pinned:
            for _ in self._track([modality], f"Fetch {files.file_name(modality.model)}"):
                self._pinned[known] = modality.pinned(self._beside, self.digests)
        return cast(S, self._pinned[known])

    def for_prediction(self, bundle: Bundle, inputs: Inputs, listed_in: str) -> dict[str, Key]:
        """A dataset for each of a model's modalities that has files among these inputs."""
        datasets, problems = {}, Problems()
        for name, modality in bundle.modalities.items():
            urls = [sample.get(name) for sample in inputs.clips.values()]
            if any(urls):
                listing = Listing(listed_in, list(inputs.clips), cast(list[str | None], urls))
                with problems.gathered(), _blaming_model_of(name):
                    settings = self.pinned(EXTRACTORS.parse(modality.settings))
                    datasets[name] = self._clips(name, settings, listing)
        problems.raise_any()
        return datasets

    def digests(self, urls: Iterable[str | None], remember_as: str) -> dict[str, str]:
        return fingerprints(self._store, filter(None, urls), remember_as, self._read_all)

    def _clips(self, name: str, modality: ClipSettings, listing: Listing) -> Key:
        if source := modality.source():
            inputs = {"dataset": self._clips(source.extractor, source, listing)}
            derived = call("features.datasets:derive", inputs, _built(modality), uses=modality)
            seconds = 0.01 * len(listing.ids)
            return self.graph.add(
                derived, f"Derive {name}", seconds=seconds, licence=modality.licence_note()
            )
        found = self.clip_digests(listing, modality.column)
        problems = Problems(
            ClipProblem.of(url, listing.no_such_file(row))
            for row, url in enumerate(listing.urls)
            if url and url not in found
        )
        clips = [found.get(url or "") for url in listing.urls]
        extractor = call(
            "features.shards:extract_shard",
            None,
            _built(modality),
            uses=modality,
            given=modality.locations(),
        )
        dataset = call(
            "features.shards:assemble",
            settings={"required": listing.lines is not None},
            given={"clips": clips, "urls": listing.urls},
            identity=[extractor.key, clips],
        )
        new = [] if self._store.record(dataset.key) else self._unextracted(extractor, found)
        # To look into a remote file is to download it, which a run leaves to its workers.
        if near := [url for url in new if self._inspect_remote or not is_remote(url)]:
            reader = modality.build()
            with HeldFile() as held:
                for url in self._track(sorted(near, key=file_of), f"Check {name}"):
                    with problems.gathered():
                        inspect_file(reader, url, held)
        problems.raise_any()
        return self.graph.add(
            dataset,
            f"Extract {name}",
            seconds=0.05 + len(new) * modality.seconds_per_clip,
            licence=modality.licence_note(),
            extractor=extractor,
            ids=listing.ids,
        )

    def clip_digests(self, listing: Listing, column: str) -> dict[str, str]:
        """Of the files and segments that exist."""
        memory = f"{listing.url} {column}"
        if (known := (memory, tuple(listing.urls))) not in self._found:
            by_file = self.digests((url and file_of(url) for url in listing.urls), memory)
            pairs = ((url, clip_digest(url, by_file)) for url in listing.urls)
            self._found[known] = {url: digest for url, digest in pairs if url and digest}
        return self._found[known]

    def _table(self, name: str, modality: TableSettings, corpus: Corpus) -> Key:
        url = paths.find(modality.path, self._beside)
        expect_small(url)  # before it is hashed
        digest = self.digests([url], remember_as=url).get(url)
        settings: dict[str, Any] = _built(modality) | {
            "digest": digest,
            "reserved": sorted(corpus.settings.columns().values()),
            "is_manifest": url == corpus.manifest.url,
        }
        given: dict[str, Any] = {"url": url, "ids": corpus.manifest.ids}
        dataset = call(
            "features.datasets:read_table",
            settings=settings,
            uses=modality,
            given=given,
            identity=corpus.manifest.ids,
        )
        if not self._store.record(dataset.key) and not self.table(dataset).present.any():
            raise InputError(f"{url}: it has no values for these samples. Fill it in.")
        return self.graph.add(dataset, f"Read {name}", seconds=0.2, licence=modality.licence_note())

    def _unextracted(self, extractor: Call, found: dict[str, str]) -> list[str]:
        cached = shards.index(self._store, extractor.key)
        return [url for url, digest in found.items() if digest not in cached]


def _built(modality: ExtractorSettings) -> dict[str, Any]:
    keyed = {k: v for k, v in modality.arguments().items() if k not in modality.locations()}
    return {"extractor": modality.extractor, "arguments": keyed}


@contextmanager
def _blaming_model_of(name: str) -> Iterator[None]:
    try:
        yield
    except WeightsError as error:
        raise InputError(f"modalities.{name}.model: {error}") from None
