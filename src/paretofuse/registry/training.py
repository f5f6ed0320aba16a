"""What a model was trained on, so that it is never judged on the same.

The model's folder is meant to be shared, so it holds only what cannot be reversed. The speakers'
names and the feature values are private files of the published version, and stay in the store.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from paretofuse.corpus.spelling import name_parts, spelling
from paretofuse.engine.graph import Stage
from paretofuse.errors import InputError, StorageError
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.extraction import read_table
from paretofuse.features.tables.settings import ClipTableSettings
from paretofuse.inputs.corpus import Corpus
from paretofuse.model.bundle import TRAINING
from paretofuse.model.inputs import TrainingFiles
from paretofuse.model.predictor import Model
from paretofuse.pipeline.layout import Layout
from paretofuse.registry.seen_rows import Fingerprints, TrainingRows
from paretofuse.store import codec, digests, files
from paretofuse.store.artifacts import Store
from paretofuse.store.migrations import migrate
from paretofuse.store.registry import PRIVATE, Registry, Version
from paretofuse.values import Dataset, Ints, Modality

PRIVATE_PREFIX = f"{PRIVATE}training-"
LABELLING_KEYS = {"label", "raters", "group", "classes", "drop"}


@dataclass(frozen=True)
class PrivateData:
    """The speakers' names, clip digests and feature values, which stay in the store."""

    groups: list[str]
    clips: list[str]
    rows: dict[str, TrainingRows]  # by modality


@dataclass(frozen=True)
class Training:
    """A record of a model's training set, against which test data is checked for overlap."""

    corpus: dict[str, Any]  # the settings that turn a manifest into classes and groups
    file_columns: list[str]
    clips: list[str]  # the digests of the files that hold too much to be guessed
    target: str = "classes"  # the name of what is predicted
    names: TrainingFiles = field(default_factory=TrainingFiles)
    fingerprints: dict[str, Fingerprints] = field(default_factory=dict)  # by modality
    # Format 1 has digests of the speakers' names and, without clips, of the rows' ids.
    groups: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    # These two are no part of the file in the model's folder.
    private: PrivateData | None = None
    tables: dict[str, Modality] = field(default_factory=dict)  # of an experiment that is yet to run

    @classmethod
    def of(cls, layout: Layout, store: Store | None = None) -> Self:
        """Describe a planned training set. Without a store, only tables' features are known."""
        graph, corpus, settings = layout.graph, layout.corpus, layout.corpus.settings
        stages = {name: graph.stages[key] for name, key in layout.datasets.items()}
        tables = {name: s.call for name, s in stages.items() if "url" in s.call.unhashed}
        urls = {name: call.unhashed["url"] for name, call in tables.items()}
        group = settings.group_column or ""
        labelling = settings.model_dump(mode="json", include=LABELLING_KEYS)
        duplicates = settings.allow_duplicates
        file_names = TrainingFiles.of(corpus.manifest, settings.label, group, urls, duplicates)
        described = cls(labelling, corpus.file_columns, [], layout.target.name, file_names)
        if not layout.target.has_row_labels:  # such a model is never scored on a frozen set
            return described
        rows, groups = _trained_rows(corpus), _group_codes(corpus)
        fingerprints, values, modalities = {}, {}, {}
        for name, stage in stages.items():
            if store:
                dataset = store.load(stage.key)
            elif call := tables.get(name):
                dataset = read_table(**call.settings, **call.unhashed)
                modalities[name] = _table_modality(stage, dataset)
            else:
                continue
            if dataset.present[rows].any():
                fingerprints[name] = Fingerprints.of(dataset, rows, groups, corpus.labels)
                values[name] = TrainingRows.of(dataset, rows, groups)
        extractions = [s for s in graph.with_ancestors(layout.datasets.values()) if s.extractor]
        names = sorted({corpus.groups[row] for row in rows}) if corpus.groups else []
        return replace(
            described,
            clips=_clips([s for s in extractions if not _may_be_guessed(s)], rows, corpus),
            fingerprints=fingerprints,
            private=PrivateData(names, _clips(extractions, rows, corpus), values),
            tables=modalities,
        )

    @classmethod
    def of_model(cls, model: Model, store: Store | None = None) -> Self:
        """Read a model's record, with the private part if the model is published in this store."""
        try:
            document = json.loads(model.read(TRAINING)) | {"names": TrainingFiles.read(model.read)}
            document = migrate(cls.__name__, document)[1]
            listed = document.pop("fingerprints", {})
            training = cls(**document, fingerprints={n: Fingerprints(**listed[n]) for n in listed})
        except (ValueError, TypeError):
            raise InputError(
                f"The model's {TRAINING} is missing or damaged. Copy it again."
            ) from None
        version = _published(model, store) if store else None
        return replace(training, private=_read_private(version) if version else None)

    def files(self) -> dict[str, bytes]:
        """Return the file for the model's folder, which has nothing private."""
        document = asdict(replace(self, private=None, tables={}))
        withheld = "groups", "rows", "private", "tables"
        shared = {key: value for key, value in document.items() if key not in withheld}
        return {TRAINING: json.dumps(shared).encode()}

    def private_files(self) -> dict[str, bytes]:
        """Return the files that only the published version has."""
        encoded = codec.encode(asdict(self.private)) if self.private else {}
        return {f"{PRIVATE_PREFIX}{name}": data for name, data in encoded.items()}

    @property
    def lacks_private_data(self) -> bool:
        """Whether it has a private part that was not found. Format 1 has none."""
        return bool(self.fingerprints) and self.private is None

    def groups_among(self, names: list[str]) -> list[str]:
        """Return those of these groups that were trained on."""
        known = {*map(name_parts, self.private.groups if self.private else ())}
        marks = set(self.groups)
        return [n for n in names if name_parts(n) in known or _legacy_digest(spelling(n)) in marks]

    def all_clips(self) -> list[str]:
        """Return the digests of all the training clips that are known."""
        return self.private.clips if self.private else self.clips

    def rows_among(self, corpus: Corpus, datasets: dict[str, Dataset]) -> Ints:
        """Return the corpus's rows whose features, given as `datasets`, were trained on."""
        if self.rows:
            return np.flatnonzero(np.isin(_legacy_row_digests(corpus), self.rows))
        given = {n: d for n, d in datasets.items() if n in self.fingerprints and d.present.any()}
        if given and all(
            self.fingerprints[n].matches_table(given[n], corpus.labels) for n in given
        ):
            return np.arange(len(corpus.labels))
        seen = np.zeros(len(corpus.labels), bool)
        for name, dataset in given.items():
            seen[self.fingerprints[name].matching_rows(dataset)] = True
            if self.private:
                seen[self.private.rows[name].matching_rows(dataset)] = True
        return np.flatnonzero(seen)


def _trained_rows(corpus: Corpus) -> Ints:
    if corpus.settings.split and corpus.parts:
        return np.flatnonzero(np.array(corpus.parts) != "test")
    return np.arange(len(corpus.labels))


def _group_codes(corpus: Corpus) -> Ints:
    if corpus.groups:
        return np.unique(corpus.groups, return_inverse=True)[1]
    return np.arange(len(corpus.labels))


def _clips(extractions: list[Stage], rows: Ints, corpus: Corpus) -> list[str]:
    """Their digests. A file that several speakers share, such as a stimulus, tells of none."""
    owners = defaultdict(set)
    for clips in (stage.call.unhashed["clips"] for stage in extractions):
        for row in rows:
            owners[clips[row]].add(corpus.groups and corpus.groups[row])
    return sorted(clip for clip, groups in owners.items() if clip and len(groups) == 1)


def _may_be_guessed(extraction: Stage) -> bool:
    """A table with one row of a few scores could be found from its digest by trying them all."""
    assert extraction.extractor
    settings = extraction.extractor.settings
    return issubclass(EXTRACTORS[settings["extractor"]], ClipTableSettings)


def _table_modality(stage: Stage, dataset: Dataset) -> Modality:
    read, name = stage.call.settings, files.file_name(stage.call.unhashed["url"])
    settings = {"extractor": read["extractor"], "path": name, **read["arguments"]}
    return Modality(settings, dataset.names)


def _published(model: Model, store: Store) -> Version | None:
    """The version that has this model's files. A store that is out of reach has none."""
    model_files = model.card["files"]
    with suppress(StorageError):
        versions = Registry(store).history(f"{model.card['name']}/model").versions.values()
        alike = [version for version in versions if model_files.items() <= version.files.items()]
        return max(alike, key=lambda v: (str(v) == model.version, v.number), default=None)
    return None


def _read_private(version: Version) -> PrivateData | None:
    names = [name for name in version.files if name.startswith(PRIVATE_PREFIX)]
    if not names:
        return None
    stored = codec.decode({name.removeprefix(PRIVATE_PREFIX): version.read(name) for name in names})
    rows = {name: TrainingRows(**each) for name, each in stored["rows"].items()}
    return PrivateData(stored["groups"], stored["clips"], rows)


def _legacy_digest(name: str) -> str:
    return digests.of_json(name)[:16]


def _legacy_row_digests(corpus: Corpus) -> list[str]:
    """Format 1 knows a sample by its id and group or, where it has no id, by its cells."""
    manifest = corpus.manifest
    if not manifest.has("id"):
        rows = manifest.rows.sort_index(axis=1).to_numpy().tolist()
        return [_legacy_digest(repr(cells)) for cells in rows]
    groups = corpus.groups or [""] * len(manifest.ids)
    pairs = zip(manifest.ids, groups, strict=True)
    return [_legacy_digest(f"{sample} {spelling(group)}") for sample, group in pairs]
