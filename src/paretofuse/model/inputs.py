"""Sorting the paths that were handed to `predict` into samples: clips, manifests and tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.tables import column_key
from paretofuse.errors import InputError, Problems, format_list, suggest
from paretofuse.features.catalog import EXTRACTORS, TABLE_SUFFIXES, ClipSettings
from paretofuse.features.extraction import Source
from paretofuse.features.tables.settings import SequenceTableSettings
from paretofuse.model.table_matching import TableMatcher, TrainingFiles
from paretofuse.store import files
from paretofuse.values import Grouping, Modality


class TableInput(NamedTuple):
    source: Source
    only: Collection[str] | None = None  # for a table found beside a manifest, that manifest's ids
    ids: Collection[str] | None = None  # its own, if it is no file


@dataclass
class Inputs:
    clips: dict[str, dict[str, Source]] = field(default_factory=dict)  # by id, each modality's file
    tables: dict[str, list[TableInput]] = field(default_factory=dict)  # by modality
    listings: dict[str, list[str]] = field(default_factory=dict)  # the ids in each file that lists
    groups: dict[str, str] = field(default_factory=dict)  # by id, if the model has a use for them

    def add(self, sample: str, sources: Mapping[str, Source]) -> None:
        if sample in self.clips:
            raise InputError(f"Two samples have the id {sample!r}. Predict them separately.")
        self.clips[sample] = dict(sources)

    def add_table(self, name: str, url: str, only: Collection[str] | None = None) -> None:
        if TableInput(url, only) not in self.tables.setdefault(name, []):
            self.tables[name].append(TableInput(url, only))


class InputSorter:
    def __init__(
        self,
        modalities: Mapping[str, Modality],
        grouping: Grouping | None,
        training: TrainingFiles,
        folder: str | None = None,
    ) -> None:
        """A manifest's paths start in `folder`, or else in its own."""
        self.settings = {name: EXTRACTORS.parse(m.settings) for name, m in modalities.items()}
        self.clips = {n: s for n, s in self.settings.items() if isinstance(s, ClipSettings)}
        self.tables = TableMatcher(modalities, training)
        self.group = [grouping.column] if grouping else []
        self._texts = [*self.group, *filter(None, [training.group])]
        self._folder = folder
        self._allows_repeats = bool(self.tables.settings) or training.allow_duplicates

    def sort(self, paths: Iterable[str], listed: Manifest | None = None) -> Inputs:
        """Each path is a file, or MODALITY=FILE. `listed` is a manifest that is read already."""
        inputs, problems, manifest = Inputs(), Problems(), listed and listed.url
        loose: list[tuple[str | None, str]] = []
        given = [self._split(path) for path in dict.fromkeys(paths)]
        for name, path in given:
            if name in self.tables.settings:
                inputs.add_table(name, files.locate(path))
        named, headers, manifests = set(inputs.tables), {}, []
        for name, path in [(None, manifest), *given] if manifest else given:
            with problems.gathered():
                _refuse_folder(path, url := files.locate(path))
                if name in named:
                    continue
                if name or not (path == manifest or _suffix(path) in TABLE_SUFFIXES):
                    loose.append((name, path))
                    continue
                columns = headers[url] = self.tables.columns(url)
                is_manifest = path == manifest or columns.intersection(self.tables.file_columns)
                tables = self.tables.match(url, columns, named if is_manifest else ())
                for table in tables:
                    inputs.add_table(table, url)
                if is_manifest or (
                    self.tables.settings and not tables and columns & {"id", "file"}
                ):
                    manifests.append(url)
                elif not tables:
                    loose.append((None, path))
        absent = [name for name in self.tables.settings if name not in inputs.tables]
        for url in dict.fromkeys(manifests):
            with problems.gathered():
                rows = listed if listed and url == manifest else self._listing(url)
                self._add_manifest(inputs, rows, absent)
        problems += (
            f"{self.tables.missing(url, columns, name)} Check its header."
            for url, columns in headers.items()
            if url not in manifests
            for name in self.tables.partly_in(columns, absent)
        )
        with problems.gathered():
            self._add_loose(inputs, loose)
        problems.raise_any()
        if not inputs.clips:
            self.add_table_rows(inputs)
        return inputs

    def add_table_rows(self, inputs: Inputs) -> None:
        """With no manifest and no clips, the samples are the rows of all the tables' files."""
        readers = {
            table.source: self.tables.settings[name]
            for name, tables in inputs.tables.items()
            for table in tables
            if isinstance(table.source, str)
        }
        for url, table in readers.items():
            if isinstance(table, SequenceTableSettings):
                steps = read_manifest(url, [table.id_column], [])
                Problems(steps.absent_columns({"id_column": table.id_column})).raise_any()
                ids = steps.column(table.id_column)
            else:
                self._add_groups(inputs, rows := self._listing(url))
                ids = rows.ids
            # Several tables are joined by their ids, and never by the order of their rows.
            if len({each.source for tables in inputs.tables.values() for each in tables}) == 1:
                inputs.listings[url] = ids
            inputs.clips |= {sample: {} for sample in ids}

    def require_one_column(self, title: str, names: Iterable[str]) -> None:
        """Refuse to hand one file to modalities that read different files in training.

        A video is the exception, since its sound and its picture cannot be mistaken.
        """
        columns: dict[tuple[bool, bool], dict[str, str]] = defaultdict(dict)
        for name in names:
            suffixes = self.clips[name].suffixes
            kind = ".wav" in suffixes, ".mp4" in suffixes
            columns[kind][column_key(self.clips[name].column)] = name
        for alike in (list(each.values()) for each in columns.values() if len(each) > 1):
            raise InputError(
                f"{title} could be {' or '.join(alike)}: this model reads several files of one "
                f"kind for each sample. Say which it is: {alike[0]}=PATH in a command, or "
                f'{{"{alike[0]}": file}} in Python. Or give a manifest with the columns '
                f"{format_list(sorted(set(self.tables.file_columns)))}."
            )

    def _split(self, path: str) -> tuple[str | None, str]:
        """The modality in MODALITY=FILE, and the file. A file's own name may hold a `=` too."""
        name, equals, rest = path.partition("=")
        if not equals or "/" in name or files.entry(files.locate(path)):
            return None, path
        if name not in self.settings:
            raise InputError(
                f"{path}: there is no such file, and the model has no {name!r}. "
                f"{suggest(name, self.settings)}"
            )
        return name, rest

    def _listing(self, url: str) -> Manifest:
        features = set().union(*self.tables.features.values())
        file_columns = self.tables.file_columns or ["file"]
        manifest = read_manifest(url, self._texts, file_columns, features, self._folder)
        Problems(manifest.id_problems()).raise_any()
        return manifest

    def _add_manifest(self, inputs: Inputs, manifest: Manifest, absent_tables: list[str]) -> None:
        url = manifest.url
        if not self._allows_repeats:
            Problems(manifest.repeated_files(self.tables.file_columns)).raise_any()
        columns = {
            n: manifest.clips(s.column) for n, s in self.clips.items() if manifest.has(s.column)
        }
        for row, sample in enumerate(manifest.ids):
            inputs.add(sample, {name: clip for name in columns if (clip := columns[name][row])})
        inputs.listings[url] = manifest.ids
        self._add_groups(inputs, manifest)
        for name in absent_tables:
            if table := self.tables.beside(manifest, name):
                inputs.add_table(name, table, frozenset(manifest.ids))
        if absent_tables and not columns and not inputs.tables:
            name = absent_tables[0]
            raise InputError(
                f"{self.tables.missing(url, manifest.rows, name)} If it only lists samples, "
                f"name their table too, as in {name}=PATH."
            )

    def _add_groups(self, inputs: Inputs, manifest: Manifest) -> None:
        for column in filter(manifest.has, self.group):
            Problems(manifest.empty_cells(column)).raise_any()
            inputs.groups.update(zip(manifest.ids, map(str, manifest.column(column)), strict=True))

    def _add_loose(self, inputs: Inputs, given: list[tuple[str | None, str]]) -> None:
        """Files with one name and different suffixes are one sample: clip.mp4 and clip.csv."""
        by_stem, samples, problems = defaultdict(list), defaultdict(list), Problems()
        for name, path in given:
            by_stem[PurePosixPath(files.file_name(path)).stem].append((name, path))
        for stem, alike in by_stem.items():
            clash = len({name or _suffix(path) for name, path in alike}) < len(alike)
            for name, path in alike:
                sample = path[: len(path) - len(_suffix(path))] if clash else stem
                samples[sample].append((name, path))
        for sample, own in samples.items():
            with problems.gathered():
                inputs.add(sample, self._loose_sample(own))
        problems.raise_any()

    def _loose_sample(self, given: list[tuple[str | None, str]]) -> dict[str, str]:
        """Each modality's file. A named file goes to all that read the same column in training."""
        by_column = {self.clips[name].column: files.locate(path) for name, path in given if name}
        by_suffix = {_suffix(path): files.locate(path) for name, path in given if not name}
        named = {n: by_column[s.column] for n, s in self.clips.items() if s.column in by_column}
        found = {
            name: by_suffix[suffix]
            for name, modality in self.clips.items()
            for suffix in reversed(modality.suffixes)  # the first that is there wins
            if suffix in by_suffix and name not in named
        }
        for url in set(found.values()):
            self.require_one_column(url, [name for name in found if found[name] == url])
        urls = named | found
        Problems(
            f"{url}: the model has no use for this file. Give it {self._wanted()}."
            for url in (files.locate(path) for _, path in given)
            if url not in urls.values()
        ).raise_any()
        return urls

    def _wanted(self) -> str:
        wanted = [f"{n} ({format_list(s.suffixes, most=3)})" for n, s in self.clips.items()]
        wanted += [
            f"a table with the columns {format_list(sorted(own))}"
            for own in self.tables.features.values()
        ]
        return f"a manifest, or for each sample one file of: {'; '.join(wanted)}"


def _refuse_folder(path: str, url: str) -> None:
    if not _suffix(path) and files.names_in(url) not in ([], [files.file_name(url)]):
        raise InputError(f"{url} is a folder. Name its files, as in {path}/*.")


def _suffix(path: str) -> str:
    return PurePosixPath(files.file_name(path)).suffix.lower()
