"""Sorting what was handed to `predict` into samples: loose clips, manifests and tables."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from paretofuse.corpus.formats import content_at
from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.tables import column_key, find_header
from paretofuse.errors import ContentError, InputError, Problems, some
from paretofuse.features.catalog import (
    EXTRACTORS,
    TABLE_SUFFIXES,
    ClipSettings,
    SequenceTableSettings,
    TableSettings,
)
from paretofuse.features.opening import Source
from paretofuse.store import files
from paretofuse.values import Bundle


@dataclass
class Inputs:
    clips: dict[str, dict[str, Source]] = field(default_factory=dict)  # by id, each modality's file
    tables: dict[str, list[Source]] = field(default_factory=dict)  # by modality
    listing: str | None = None  # the table whose rows are the samples, if one is
    groups: dict[str, str] = field(default_factory=dict)  # by id, if the model has a use for them

    def add(self, sample: str, sources: Mapping[str, Source]) -> None:
        if sample in self.clips:
            raise InputError(f"Two samples have the id {sample!r}. Predict them separately.")
        self.clips[sample] = dict(sources)


class InputSorter:
    def __init__(self, bundle: Bundle) -> None:
        settings = {name: EXTRACTORS.parse(m.settings) for name, m in bundle.modalities.items()}
        self._clips = {name: s for name, s in settings.items() if isinstance(s, ClipSettings)}
        self._tables = {name: s for name, s in settings.items() if isinstance(s, TableSettings)}
        self._features = {name: set(bundle.modalities[name].names) for name in self._tables}
        self._group = [bundle.grouping.column] if bundle.grouping else []
        self._file_columns = [column_key(modality.column) for modality in self._clips.values()]

    def sort(self, paths: list[str]) -> Inputs:
        inputs, manifests, loose, problems = Inputs(), [], [], Problems()
        for path in dict.fromkeys(paths):
            with problems.gathered():
                url = files.locate(path)
                if not _suffix(path) and files.names_in(url) not in ([], [files.file_name(url)]):
                    raise InputError(f"{url} is a folder. Name its files, as in {path}/*.")
                columns = self._columns(url) if _suffix(path) in TABLE_SUFFIXES else set()
                tables = self._tables_in(url, columns)
                for name in tables:
                    inputs.tables.setdefault(name, []).append(url)
                lists_ids = "id" in columns and self._tables and not tables
                if lists_ids or columns.intersection(self._file_columns):
                    manifests.append(url)
                elif not tables:
                    loose.append(path)
        for url in manifests:
            with problems.gathered():
                self._add_manifest(inputs, url)
        with problems.gathered():
            self._add_loose(inputs, loose)
        problems.raise_any()
        if not inputs.clips:
            self._add_table_rows(inputs)
        return inputs

    def _columns(self, url: str) -> set[str]:
        known = {"id", *self._file_columns}.union(*self._features.values())

        def fits(names: list[str]) -> bool:
            wanted = [*({column} for column in self._file_columns), *self._features.values()]
            return any(each <= set(names) for each in wanted)

        try:
            data = content_at(url, "file")
            return set(find_header(data, lambda names: not known.isdisjoint(names), fits).columns)
        except ContentError as error:
            raise InputError(f"{url}: {error}") from None

    def _tables_in(self, url: str, columns: set[str]) -> list[str]:
        """The table modalities that a file has the columns of. Its name settles any doubt."""
        fitting = [name for name, features in self._features.items() if features <= columns]
        named = [name for name in self._tables if self._tables[name].path == files.file_name(url)]
        if not named and len({self._tables[name].path for name in fitting}) > 1:
            distinct = set().union(*(self._features[name] for name in fitting))
            if len(distinct) < sum(len(self._features[name]) for name in fitting):
                raise InputError(
                    f"{url} has the columns of {some(fitting)} alike. Name it as in training: "
                    f"{some([self._tables[name].path for name in fitting])}."
                )
        # One that has most of a table's columns is meant as that table; reading it names the rest.
        near = [
            n for n, wanted in self._features.items() if len(wanted & columns) > len(wanted) / 2
        ]
        return [name for name in named if name in fitting] or fitting or near

    def _listing(self, url: str) -> Manifest:
        features = set().union(*self._features.values())
        manifest = read_manifest(url, self._group, self._file_columns or ["file"], features)
        Problems(manifest.id_problems()).raise_any()
        return manifest

    def _add_table_rows(self, inputs: Inputs) -> None:
        """With no manifest and no clips, the samples are the rows of all the tables."""
        readers = {str(url): self._tables[n] for n, each in inputs.tables.items() for url in each}
        inputs.clips = {
            sample: {} for pair in readers.items() for sample in self._row_ids(inputs, *pair)
        }
        inputs.listing = next(iter(readers)) if len(readers) == 1 else None

    def _row_ids(self, inputs: Inputs, url: str, table: TableSettings) -> list[str]:
        if not isinstance(table, SequenceTableSettings):
            self._add_groups(inputs, rows := self._listing(url))
            return rows.ids
        steps = read_manifest(url, [table.id_column], [])
        Problems(steps.absent_columns({"id_column": table.id_column})).raise_any()
        return steps.column(table.id_column)

    def _add_manifest(self, inputs: Inputs, url: str) -> None:
        manifest = self._listing(url)
        columns = {
            n: manifest.clips(s.column) for n, s in self._clips.items() if manifest.has(s.column)
        }
        for row, sample in enumerate(manifest.ids):
            inputs.add(sample, {name: clip for name in columns if (clip := columns[name][row])})
        inputs.listing = url
        self._add_groups(inputs, manifest)
        beside = files.names_in(url.rpartition("/")[0]) if self._tables else []
        for name, table in self._tables.items():
            if table.path in beside:
                inputs.tables.setdefault(name, [files.locate(table.path, url)])

    def _add_groups(self, inputs: Inputs, manifest: Manifest) -> None:
        for column in filter(manifest.has, self._group):
            Problems(manifest.empty_cells(column)).raise_any()
            inputs.groups.update(zip(manifest.ids, manifest.column(column), strict=True))

    def _add_loose(self, inputs: Inputs, paths: list[str]) -> None:
        """Files with one name and different suffixes are one sample: clip.mp4 and clip.csv."""
        kinds = {(modality.extractor, modality.column) for modality in self._clips.values()}
        if paths and len(kinds) > len({extractor for extractor, _ in kinds}):
            raise InputError(
                "This model reads several files of one kind for each sample. "
                f"Give it a manifest with the columns {some(sorted(set(self._file_columns)))}."
            )
        by_stem = defaultdict(list)
        for path in paths:
            by_stem[PurePosixPath(files.file_name(path)).stem].append(path)
        samples = defaultdict(list)
        for stem, alike in by_stem.items():
            clash = len({_suffix(path) for path in alike}) < len(alike)
            for path in alike:
                samples[path[: len(path) - len(_suffix(path))] if clash else stem].append(path)
        problems = Problems()
        for sample, own in samples.items():
            by_suffix = {_suffix(path): files.locate(path) for path in own}
            urls = {
                name: by_suffix[suffix]
                for name, modality in self._clips.items()
                for suffix in reversed(modality.suffixes)  # the first that is there wins
                if suffix in by_suffix
            }
            problems += [
                f"{url}: the model has no use for this file. Give it {self._wanted()}."
                for url in by_suffix.values()
                if url not in urls.values()
            ]
            inputs.add(sample, urls)
        problems.raise_any()

    def _wanted(self) -> str:
        wanted = [f"{n} ({some(s.suffixes, most=3)})" for n, s in self._clips.items()]
        wanted += [f"a table like {table.path}" for table in self._tables.values()]
        return f"a manifest, or for each sample one file of: {'; '.join(wanted)}"


def _suffix(path: str) -> str:
    return PurePosixPath(files.file_name(path)).suffix.lower()
