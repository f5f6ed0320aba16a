"""Finding, hashing and checking an experiment's files before anything is planned."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar, cast

from paretofuse.corpus import paths
from paretofuse.corpus.formats import check_table_size
from paretofuse.corpus.segments import clip_digest, file_of
from paretofuse.engine.graph import Key
from paretofuse.errors import ClipProblem, InputError, Problems, WeightsError
from paretofuse.experiment.schema import Experiment
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS, ClipSettings, ExtractorSettings
from paretofuse.features.extraction import HeldFile, inspect_file
from paretofuse.features.tables.settings import TableSettings
from paretofuse.features.weights import PretrainedSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.corpus import Corpus, read_corpus
from paretofuse.inputs.resolved import (
    ClipFiles,
    ModalityFiles,
    ResolvedData,
    ResolvedExperiment,
    TableFile,
)
from paretofuse.model.inputs import Inputs
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.files import is_remote
from paretofuse.store.fingerprints import ReadAll, fingerprints, hash_locally
from paretofuse.tracking import Tracker, untracked
from paretofuse.values import Bundle, Dataset, Framing

T = TypeVar("T")
S = TypeVar("S", bound=ExtractorSettings)
WEIGHTS_PER_SAMPLE = 20  # above this a network counts as far too large
ERROR, RISK = 0.1, 0.05


class Listing(NamedTuple):
    """One modality's file for each sample, and where they were listed."""

    url: str
    ids: list[str]
    urls: list[str | None]
    lines: Sequence[int] | None = None  # in a corpus's manifest; None for a model's inputs

    def no_such_file(self, row: int) -> str:
        """Return the message for a row whose file does not exist."""
        if self.lines is None:
            return "there is no such file. Check the path."
        return (
            f"there is no such file (line {self.lines[row]} of {files.file_name(self.url)}). "
            "Paths start at the manifest's folder, or at corpus.folder."
        )


class Resolver:
    """Reads each manifest and looks at each file once, however many of a sweep's cells ask.

    Parameters
    ----------
    store : remembers files' digests, and says which clips have been extracted already.
    base_url : the file at whose folder relative paths start.
    bad_clips : the clips to do without.
    read_all : hashes batches of files, here or on workers.
    inspect_remote : whether to download remote files for a first look, which a run leaves to its
        workers.
    """

    def __init__(
        self,
        store: Store,
        base_url: str,
        track: Tracker = untracked,
        bad_clips: BadClips | None = None,
        read_all: ReadAll = hash_locally,
        inspect_remote: bool = True,
    ) -> None:
        self.store, self.bad_clips = store, bad_clips or BadClips()
        self._base_url, self._track = base_url, track
        self._read_all, self._inspect_remote = read_all, inspect_remote
        self._known: dict[object, Any] = {}
        self._tables: dict[Key, Dataset] = {}

    def resolve(self, experiment: Experiment) -> ResolvedExperiment:
        """Find, hash and check an experiment's files.

        Raise one InputError with all that is wrong with the corpus and its files.
        """
        folds = experiment.evaluation.model_dump(exclude={"metric"})
        labelling = experiment.target_settings.labelling()
        identity = experiment.corpus, experiment.modalities, list(experiment.used), folds, labelling
        data = self._cached(repr(identity), partial(self._data, experiment))
        notices = oversized_networks(experiment, data.corpus, partial(self._width, data))
        return ResolvedExperiment(experiment, data, list(notices))

    def corpus(self, experiment: Experiment) -> Corpus:
        """Return the manifest's samples, before any check of them or of their files."""
        columns = [m.column for m in experiment.modalities.values() if isinstance(m, ClipSettings)]
        read = partial(read_corpus, experiment.corpus, columns, self._base_url, self.bad_clips)
        return self._cached(repr((experiment.corpus, columns)), read)

    def table_file(self, settings: TableSettings, corpus: Corpus) -> TableFile:
        """Find and hash a table of features, and refuse one with no values for the corpus."""

        def find() -> TableFile:
            url = paths.find(settings.path, self._base_url)
            check_table_size(url)  # before it is hashed
            table = TableFile.of(settings, url, self.digests([url], url).get(url), corpus)
            if not self.store.record(table.read.key) and not self.table(table).present.any():
                raise InputError(f"{url}: it has no values for these samples. Fill it in.")
            return table

        return self._cached((id(corpus.manifest), repr(settings)), find)

    def table(self, file: TableFile) -> Dataset:
        """Read a table of features, which is kept until `forget_tables`."""
        if file.read.key not in self._tables:
            self._tables[file.read.key] = file.read.evaluate(self.store.load)
        return self._tables[file.read.key]

    def forget_tables(self) -> None:
        """Free the memory of the tables that have been read."""
        self._tables.clear()

    def for_prediction(
        self, bundle: Bundle, inputs: Inputs, listed_in: str
    ) -> dict[str, ClipFiles]:
        """Resolve each of a model's modalities that has files among these inputs."""
        found, problems = {}, Problems()
        for name, modality in bundle.modalities.items():
            urls = [sample.get(name) for sample in inputs.clips.values()]
            if any(urls):
                listing = Listing(listed_in, list(inputs.clips), cast(list[str | None], urls))
                with problems.gathered():
                    settings = EXTRACTORS.parse(modality.settings)
                    found[name] = self._clip_files(name, settings, listing)
        problems.raise_any()
        return found

    def pinned(self, settings: S) -> S:
        """Return the settings with any pretrained model fetched, and its content in `revision`."""
        if not isinstance(settings, PretrainedSettings):
            return settings

        def pin() -> S:
            (own,) = self._track([settings], f"Fetch {files.file_name(settings.model)}")
            return own.pinned(self._base_url, self.digests)

        return self._cached(("pinned", repr(settings)), pin)

    def digests(self, urls: Iterable[str | None], remember_as: str) -> dict[str, str]:
        """Return the digest of each of these files that exists."""
        return fingerprints(self.store, filter(None, urls), remember_as, self._read_all)

    def clip_digests(self, listing: Listing, column: str) -> dict[str, str]:
        """Return the digest of each listed file or segment that exists."""

        def find() -> dict[str, str]:
            urls = (url and file_of(url) for url in listing.urls)
            by_file = self.digests(urls, f"{listing.url} {column}")
            pairs = ((url, clip_digest(url, by_file)) for url in listing.urls)
            return {url: digest for url, digest in pairs if url and digest}

        return self._cached((listing.url, column, *listing.urls), find)

    def _cached(self, identity: object, make: Callable[[], T]) -> T:
        """Call `make` once for each identity, and repeat its result or its InputError after."""
        if identity not in self._known:
            try:
                self._known[identity] = make()
            except InputError as error:
                self._known[identity] = error
        if isinstance(self._known[identity], InputError):
            raise InputError(*self._known[identity].args)
        return self._known[identity]

    def _data(self, experiment: Experiment) -> ResolvedData:
        rows, target = self.corpus(experiment), experiment.target_settings
        label = partial(resolve_name(target.corpus).of, rows, target)
        corpus: Corpus = self._cached((id(rows), target.corpus, repr(target.labelling())), label)
        columns = {
            f"modalities.{name}.column": settings.column
            for name, settings in experiment.used.items()
            if isinstance(settings, ClipSettings)
        }
        absent = corpus.manifest.absent_columns(columns)
        problems = Problems([*absent, *corpus.problems(experiment.evaluation)])

        def resolved(modalities: dict[str, ExtractorSettings]) -> dict[str, ModalityFiles]:
            found = {}
            for name, settings in {} if absent else modalities.items():
                with problems.gathered():
                    found[name] = self._modality(name, settings, corpus)
            return found

        used = resolved(experiment.used)
        label_sources = resolved(corpus.label_sources(experiment.modalities))
        problems.raise_any()
        return ResolvedData(corpus, used, label_sources)

    def _modality(self, name: str, settings: ExtractorSettings, corpus: Corpus) -> ModalityFiles:
        if isinstance(settings, TableSettings):
            return self.table_file(settings, corpus)
        assert isinstance(settings, ClipSettings)
        manifest = corpus.manifest
        if not any(urls := manifest.clips(settings.column)):
            raise InputError(f"{manifest.url}: {settings.column} names no file. Fill it in.")
        listing = Listing(manifest.url, manifest.ids, urls, manifest.rows.index)
        find = partial(self._clip_files, name, settings, listing)
        return self._cached((id(manifest), repr(settings)), find)

    def _clip_files(self, name: str, settings: ClipSettings, listing: Listing) -> ClipFiles:
        found = self.clip_digests(listing, settings.column)
        problems = Problems(
            ClipProblem(url, listing.no_such_file(row))
            for row, url in enumerate(listing.urls)
            if url and url not in found
        )
        digests = [found.get(url or "") for url in listing.urls]
        required = listing.lines is not None
        with _reporting_weights_errors(name):
            clips = ClipFiles(self.pinned(settings), listing.ids, listing.urls, digests, required)
            inspect = partial(self._inspect_uncached, name, clips, found)
            n_uncached, faults = self._cached(clips.assembly.key, inspect)
        Problems([*problems, *faults]).raise_any()
        return replace(clips, n_uncached=n_uncached)

    def _inspect_uncached(
        self, name: str, clips: ClipFiles, digests: dict[str, str]
    ) -> tuple[int, Problems]:
        """Count the clips that are yet to be extracted, and take a quick look at each."""
        problems = Problems()
        if self.store.record(clips.assembly.key):
            return 0, problems
        cached = shards.index(self.store, clips.extractor.key)
        new = [url for url, digest in digests.items() if digest not in cached]
        if local := [url for url in new if self._inspect_remote or not is_remote(url)]:
            reader = clips.extracted.build()
            with HeldFile() as held:
                for url in self._track(sorted(local, key=file_of), f"Check {name}"):
                    with problems.gathered():
                        inspect_file(reader, url, held)
        return len(new), problems

    def _width(self, data: ResolvedData, name: str) -> int:
        """Return a table's number of features, or else the extractor's estimate."""
        if not isinstance(own := data.modalities[name], TableFile):
            return own.settings.typical_width()
        return self._cached(("width", own.read.key), lambda: len(self.table(own).names))


@contextmanager
def _reporting_weights_errors(name: str) -> Iterator[None]:
    try:
        yield
    except WeightsError as error:
        raise InputError(f"modalities.{name}.model: {error}") from None


def samples_needed(weights: int, units: int) -> float:
    """Estimate the samples that a network needs, by the VC bound without its constants."""
    capacity = weights * math.log(max(units, 2))
    return (capacity * math.log(1 / ERROR) + math.log(1 / RISK)) / ERROR


def oversized_networks(
    experiment: Experiment, corpus: Corpus, width_of: Callable[[str], int]
) -> Iterator[str]:
    """Warn of each network that has far more weights than the corpus can train."""
    for name, member in experiment.ensemble.items():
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
