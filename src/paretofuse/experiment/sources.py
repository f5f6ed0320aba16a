"""Planning each modality's dataset, and looking at its files before any work starts."""

from contextlib import suppress
from typing import Any

from paretofuse.errors import DamagedArtifactError, InputError, Problems
from paretofuse.experiment.corpus import BadClips, Corpus, read_corpus
from paretofuse.experiment.graph import Call, Graph, Key, call
from paretofuse.experiment.schema import CorpusSettings
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS, ClipSettings, ExtractorSettings, TableSettings
from paretofuse.features.datasets import inspect_file, read_table
from paretofuse.store import digests, files
from paretofuse.store.artifacts import Store
from paretofuse.tracking import Tracker, untracked


class Sources:
    def __init__(
        self, store: Store, beside: str, track: Tracker = untracked, bad: BadClips | None = None
    ) -> None:
        self.graph = self._graph = Graph()
        self._store, self._beside, self._track, self._bad = store, beside, track, bad or BadClips()

    def corpus(self, settings: CorpusSettings, file_columns: list[str]) -> Corpus:
        return read_corpus(settings, file_columns, self._beside, self._bad)

    def dataset(self, name: str, modality: ExtractorSettings, corpus: Corpus) -> Key:
        """Raises one InputError with all that a quick look finds wrong with the files."""
        if isinstance(modality, TableSettings):
            return self._table(name, modality, corpus)
        assert isinstance(modality, ClipSettings)
        return self._clips(name, modality, corpus)

    def _clips(self, name: str, modality: ClipSettings, corpus: Corpus) -> Key:
        manifest = corpus.manifest
        urls = manifest.urls(modality.column)
        if not any(urls):
            raise InputError(f"{manifest.url}: {modality.column} names no file. Fill it in.")
        found = self._digests([url for url in urls if url], remember_as=manifest.url)
        problems = Problems(
            f"{url}: there is no such file (line {line} of {files.file_name(manifest.url)}). "
            "Paths start at the manifest's folder."
            for url, line in zip(urls, manifest.rows.index, strict=True)
            if url and url not in found
        )
        clips = [found.get(url or "") for url in urls]
        extractor = call("features.shards:extract_shard", None, _built(modality), uses=modality)
        dataset = call(
            "features.shards:assemble",
            given={"clips": clips, "urls": urls},
            identity=[extractor.key, clips],
        )
        new = [] if self._store.record(dataset.key) else self._unextracted(extractor, found)
        if new:
            reader = EXTRACTORS.build(modality.extractor, modality.arguments())
            for url in self._track(new, f"Check {name}"):
                with problems.gathered():
                    inspect_file(reader, url)
        problems.raise_any()
        return self._graph.add(
            dataset,
            f"Extract {name}",
            seconds=0.05 + len(new) * modality.seconds_per_clip,
            licence=modality.licence,
            extractor=extractor,
            ids=manifest.ids,
        )

    def _table(self, name: str, modality: TableSettings, corpus: Corpus) -> Key:
        url = files.locate(modality.path, self._beside)
        digest = self._digests([url], remember_as=url).get(url)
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
        if (
            not self._store.record(dataset.key)
            and not read_table(**settings, **given).present.any()
        ):
            raise InputError(f"{url}: it has no values for these samples. Fill it in.")
        return self._graph.add(dataset, f"Read {name}", seconds=0.2, licence=modality.licence)

    def _unextracted(self, extractor: Call, found: dict[str, str]) -> list[str]:
        cached = shards.index(self._store, extractor.key)
        return [url for url, digest in found.items() if digest not in cached]

    def _digests(self, urls: list[str], remember_as: str) -> dict[str, str]:
        """The store remembers digests, so that a rerun reads no file that has not changed."""
        key = digests.of_json(["file digests", remember_as])
        remembered: dict[str, str] = {}
        with suppress(DamagedArtifactError):
            remembered = self._store.load(key)
        before = len(remembered)
        found = digests.of_urls(urls, remembered, self._track)
        if len(remembered) > before:
            self._store.save(key, remembered, {"function": "file digests"})
        return found


def _built(modality: ExtractorSettings) -> dict[str, Any]:
    return {"extractor": modality.extractor, "arguments": modality.arguments()}
