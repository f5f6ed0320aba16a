"""Sorting the paths that were handed to `predict` into samples, manifests and feature tables."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, count
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from paretofuse.corpus.cells import number_columns
from paretofuse.corpus.formats import read_table_bytes
from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.segments import time_columns
from paretofuse.corpus.spelling import spelling
from paretofuse.corpus.tables import column_key, find_header
from paretofuse.errors import ContentError, InputError, Problems, format_list, suggest
from paretofuse.features.catalog import EXTRACTORS, TABLE_SUFFIXES, ClipSettings
from paretofuse.features.extraction import Source
from paretofuse.features.tables.settings import SequenceTableSettings, TableSettings
from paretofuse.model.bundle import TRAINING
from paretofuse.store import files
from paretofuse.values import Grouping, Modality

# A manifest may hold a duration or a rating, but this many columns of fractions suggest features.
MIN_MEASUREMENTS = 3


@dataclass(frozen=True)
class TrainingFiles:
    """The names of the files and columns used in training, by which new inputs are recognised.

    A model of format 1 knows only the label and the group.
    """

    label: str = ""
    group: str = ""
    manifest: str | None = None
    manifest_numbers: int = 0  # its columns of numbers, unless it was a table of features too
    tables: dict[str, str] = field(default_factory=dict)  # by modality, the end of the table's path
    allow_duplicates: bool = False

    @classmethod
    def of(
        cls, manifest: Manifest, label: str, group: str, tables: Mapping[str, str], duplicates: bool
    ) -> Self:
        """Describe a training corpus. `tables` holds the URL of each table modality."""
        is_table = manifest.url in tables.values()
        n_numbers = 0 if is_table else len(_numbers(manifest, [label, group]))
        ends = {name: _shortest_end(url, tables.values()) for name, url in tables.items()}
        return cls(label, group, files.file_name(manifest.url), n_numbers, ends, duplicates)

    @classmethod
    def read(cls, read: Callable[[str], bytes]) -> Self:
        """Read them from a model's folder. Without them, fewer inputs are recognised."""
        with suppress(ValueError, KeyError, TypeError):
            training = json.loads(read(TRAINING))
            if "names" in training:
                return cls(**training["names"])
            return cls(training["corpus"]["label"], training["corpus"]["group"])
        return cls()


class TableMatcher:
    """Decides which modality a table holds, by its columns and its name, and refuses if unsure."""

    def __init__(self, modalities: Mapping[str, Modality], training: TrainingFiles) -> None:
        parsed = {name: EXTRACTORS.parse(each.settings) for name, each in modalities.items()}
        self.settings = {name: s for name, s in parsed.items() if isinstance(s, TableSettings)}
        self.features = {name: set(modalities[name].names) for name in self.settings}
        clips = [s for s in parsed.values() if isinstance(s, ClipSettings)]
        self.file_columns = [column_key(settings.column) for settings in clips]
        self._training = training

    def columns(self, url: str) -> set[str]:
        """Read the column names of a manifest or a table."""
        known = {"id", *self.file_columns}.union(*self.features.values())

        def fits(names: list[str]) -> bool:
            wanted = [*({column} for column in self.file_columns), *self.features.values()]
            return any(each <= set(names) for each in wanted)

        try:
            data = read_table_bytes(url, "file")
            return set(find_header(data, lambda names: not known.isdisjoint(names), fits).columns)
        except ContentError as error:
            raise InputError(f"{url}: {error}") from None

    def match(self, title: str, columns: set[str], taken: Collection[str] = ()) -> list[str]:
        """Return the modalities that a table with these columns holds, apart from those `taken`.

        `title` is the table's URL. If it ends as a training table's did, it is that modality's.
        """
        features = {name: needed for name, needed in self.features.items() if name not in taken}
        named = [n for n in features if as_id(title).endswith(f"/{self._path(n)}")]
        named = [name for name in named if features[name] & columns]
        fitting = [name for name in named or features if features[name] <= columns]
        mostly = [n for n, needed in features.items() if len(needed & columns) > len(needed) / 2]
        if not fitting and (meant := named or mostly):
            raise InputError(f"{self.missing(title, columns, meant[0])} Check its header.")
        for one, other in combinations(fitting, 2):
            alike = features[one] <= features[other] or features[other] <= features[one]
            if alike and not self._were_one_file(one, other):
                raise InputError(
                    f"{title} has the columns of {one} and {other} alike. Say which it is: "
                    f'{one}=PATH in a command, or {{"{one}": table}} in Python.'
                )
        return fitting

    def missing(self, title: str, columns: Collection[str], name: str) -> str:
        """Say which columns of the modality `name` a table lacks."""
        absent = sorted(self.features[name].difference(columns))
        return f"{title}: it has no column {format_list(absent, most=8)}, which {name} needs."

    def partly_in(self, columns: set[str], names: Iterable[str]) -> list[str]:
        """Return those of these modalities of which a table has some columns, but not all."""
        others = columns.difference(*(f for f in self.features.values() if f <= columns))
        return [name for name in names if self.features[name] & others]

    def table_next_to(self, manifest: Manifest, name: str) -> str | None:
        """Find a table in the manifest's folder that has the name of the training table.

        It is refused if it could hold other samples than the ones that the user has in mind.
        """
        url = files.locate(self.settings[name].path, manifest.url)
        is_there = url != manifest.url and files.entry(url) is not None
        way_out = f"If it only lists samples, name their table too, as in {name}=PATH."
        if self._may_hold(manifest, name, is_there):
            raise InputError(f"{self.missing(manifest.url, manifest.rows, name)} {way_out}")
        if not is_there or name not in self.match(url, columns := self.columns(url)):
            return None
        group = column_key(self._training.group)
        references = {url: [group]} if group in columns else {}
        if self._training.manifest:
            listed = files.locate(self._training.manifest, manifest.url)
            if listed not in (url, manifest.url) and files.entry(listed):
                references[listed] = [group, *self.file_columns]
        for reference, compared in references.items():
            if reused := self._reused_ids(manifest, reference, compared):
                raise InputError(
                    f"{self.missing(manifest.url, manifest.rows, name)} The table beside it is "
                    f"not used, since {reference} has other samples with the ids "
                    f"{format_list(reused)}. {way_out}"
                )
        return url

    def _may_hold(self, manifest: Manifest, name: str, is_beside: bool) -> bool:
        """Whether a manifest looks like this table itself, with too few or misnamed columns."""
        training, columns = self._training, set(manifest.rows)
        whole = (needed for needed in self.features.values() if needed <= columns)
        numbers = _numbers(manifest, [training.label, training.group]).difference(*whole)
        if len(numbers) <= training.manifest_numbers:
            return False
        if self.partly_in(columns, [name]):
            return True
        if not is_beside and columns.intersection(self.file_columns):
            return False
        floats = manifest.rows[list(numbers)].select_dtypes("float")
        n_measurements = floats.mod(1).gt(0).any().sum()
        return 2 * len(numbers) >= len(self.features[name]) or n_measurements >= MIN_MEASUREMENTS

    def _reused_ids(self, manifest: Manifest, url: str, compared: list[str]) -> list[str]:
        """The ids to which another file gives another speaker or another recording."""
        if not (compared := [column for column in compared if column and manifest.has(column)]):
            return []
        other = read_manifest(url, compared, self.file_columns)
        known = {
            column: dict(zip(other.ids, other.column(column), strict=True))
            for column in filter(other.has, compared)
        }
        reused = (
            sample
            for column, cells in known.items()
            for sample, cell in zip(manifest.ids, manifest.column(column), strict=True)
            if cell and cells.get(sample) and spelling(cells[sample]) != spelling(cell)
        )
        return list(dict.fromkeys(reused))

    def _path(self, name: str) -> str:
        return as_id(self._training.tables.get(name, self.settings[name].path))

    def _were_one_file(self, one: str, other: str) -> bool:
        if self._path(one) != self._path(other):
            return False
        # Where only the file name is known, nobody would have read one file twice in the same way.
        return bool(self._training.tables) or self.settings[one] != self.settings[other]


def _numbers(manifest: Manifest, described: list[str]) -> set[str]:
    """The columns of numbers, apart from the ids, the times and those `described`."""
    others = {"id", *time_columns(manifest.rows), *map(column_key, described)}
    return set(number_columns(manifest.rows[[c for c in manifest.rows if c not in others]]))


def _shortest_end(url: str, among: Collection[str]) -> str:
    """The file's name, with as many of its folders as tell it from the others."""
    parts, others = url.split("/"), [other.split("/") for other in among if other != url]
    length = next(n for n in count(1) if all(parts[-n:] != other[-n:] for other in others))
    return "/".join(parts[-length:])


class TableInput(NamedTuple):
    """A table of features that was handed to `predict`, or found next to a manifest."""

    source: Source
    only: Collection[str] | None = None  # for a table found beside a manifest, that manifest's ids
    ids: Collection[str] | None = None  # its own, if it is no file


@dataclass
class Inputs:
    """The samples to label, before their features are extracted."""

    clips: dict[str, dict[str, Source]] = field(default_factory=dict)  # by id, each modality's file
    tables: dict[str, list[TableInput]] = field(default_factory=dict)  # by modality
    listings: dict[str, list[str]] = field(default_factory=dict)  # the ids in each file that lists
    groups: dict[str, str] = field(default_factory=dict)  # by id, if the model has a use for them

    def add(self, sample: str, sources: Mapping[str, Source]) -> None:
        """Add a sample with its file for each modality, and refuse an id that is taken."""
        if sample in self.clips:
            raise InputError(f"Two samples have the id {sample!r}. Predict them separately.")
        self.clips[sample] = dict(sources)

    def add_table(self, name: str, url: str, only: Collection[str] | None = None) -> None:
        """Add a table for the modality `name`. With `only`, it serves just those ids."""
        if TableInput(url, only) not in self.tables.setdefault(name, []):
            self.tables[name].append(TableInput(url, only))


class InputSorter:
    """Works out which of one model's modalities each input belongs to."""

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
        """Sort paths, each FILE or MODALITY=FILE. `listed` is a manifest that is already read."""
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
                lists_ids = self.tables.settings and not tables and columns & {"id", "file"}
                if is_manifest or lists_ids:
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
        """Make the tables' rows the samples, for when there is no manifest and no clip."""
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
            if table := self.tables.table_next_to(manifest, name):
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
        for sample, paths in samples.items():
            with problems.gathered():
                inputs.add(sample, self._loose_sample(paths))
        problems.raise_any()

    def _loose_sample(self, given: list[tuple[str | None, str]]) -> dict[str, str]:
        """Each modality's file. A named file goes to all that read the same column in training."""
        by_column = {self.clips[name].column: files.locate(path) for name, path in given if name}
        by_suffix = {_suffix(path): files.locate(path) for name, path in given if not name}
        named = {n: by_column[s.column] for n, s in self.clips.items() if s.column in by_column}
        by_kind = {
            name: by_suffix[suffix]
            for name, modality in self.clips.items()
            for suffix in reversed(modality.suffixes)  # the first that is there wins
            if suffix in by_suffix and name not in named
        }
        for url in set(by_kind.values()):
            self.require_one_column(url, [name for name in by_kind if by_kind[name] == url])
        urls = named | by_kind
        Problems(
            f"{url}: the model has no use for this file. Give it {self._wanted()}."
            for url in (files.locate(path) for _, path in given)
            if url not in urls.values()
        ).raise_any()
        return urls

    def _wanted(self) -> str:
        wanted = [f"{n} ({format_list(s.suffixes, most=3)})" for n, s in self.clips.items()]
        wanted += [
            f"a table with the columns {format_list(sorted(names))}"
            for names in self.tables.features.values()
        ]
        return f"a manifest, or for each sample one file of: {'; '.join(wanted)}"


def _refuse_folder(path: str, url: str) -> None:
    if not _suffix(path) and files.names_in(url) not in ([], [files.file_name(url)]):
        raise InputError(f"{url} is a folder. Name its files, as in {path}/*.")


def _suffix(path: str) -> str:
    return PurePosixPath(files.file_name(path)).suffix.lower()
