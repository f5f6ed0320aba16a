"""Deciding which of a model's table modalities a user's table belongs to."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import Self

from paretofuse.corpus.cells import number_columns
from paretofuse.corpus.formats import read_table_bytes
from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.segments import time_columns
from paretofuse.corpus.spelling import spelling
from paretofuse.corpus.tables import column_key, find_header
from paretofuse.errors import ContentError, InputError, format_list
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.tables.settings import TableSettings
from paretofuse.model.bundle import TRAINING
from paretofuse.store import files
from paretofuse.values import Modality

# A manifest may hold a duration or a rating, but this many columns of fractions suggest features.
FEWEST_MEASUREMENTS = 3


@dataclass(frozen=True)
class TrainingFiles:
    """What the training's files were called. A model of format 1 knows the first two alone."""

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
        """`tables` holds the URL of each table modality."""
        is_table = manifest.url in tables.values()
        n_numbers = 0 if is_table else len(_numbers(manifest, [label, group]))
        ends = {name: _shortest_end(url, tables.values()) for name, url in tables.items()}
        return cls(label, group, files.file_name(manifest.url), n_numbers, ends, duplicates)

    @classmethod
    def read(cls, read: Callable[[str], bytes]) -> Self:
        """From a model's folder. Without this file a model still predicts, but finds less."""
        with suppress(ValueError, KeyError, TypeError):
            training = json.loads(read(TRAINING))
            if "names" in training:
                return cls(**training["names"])
            return cls(training["corpus"]["label"], training["corpus"]["group"])
        return cls()


class TableMatcher:
    """Tells tables apart by their columns and their training names, and refuses any doubt."""

    def __init__(self, modalities: Mapping[str, Modality], training: TrainingFiles) -> None:
        parsed = {name: EXTRACTORS.parse(each.settings) for name, each in modalities.items()}
        self.settings = {name: s for name, s in parsed.items() if isinstance(s, TableSettings)}
        self.features = {name: set(modalities[name].names) for name in self.settings}
        self.file_columns = [
            column_key(each.column) for each in parsed.values() if isinstance(each, ClipSettings)
        ]
        self._training = training

    def columns(self, url: str) -> set[str]:
        """The header of a manifest or a table."""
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
        """The modalities that a table with these columns holds, apart from those `taken`.

        `title` is its URL. If that ends as a training table's did, the table is that one.
        """
        features = {name: own for name, own in self.features.items() if name not in taken}
        named = [n for n in features if as_id(title).endswith(f"/{self._path(n)}")]
        named = [name for name in named if features[name] & columns]
        fitting = [name for name in named or features if features[name] <= columns]
        mostly = [n for n, own in features.items() if len(own & columns) > len(own) / 2]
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
        absent = sorted(self.features[name].difference(columns))
        return f"{title}: it has no column {format_list(absent, most=8)}, which {name} needs."

    def partly_in(self, columns: set[str], names: Iterable[str]) -> list[str]:
        """Those of these modalities of which a table has some columns, but not all."""
        others = columns.difference(*(own for own in self.features.values() if own <= columns))
        return [name for name in names if self.features[name] & others]

    def beside(self, manifest: Manifest, name: str) -> str | None:
        """The table with the training table's name in a manifest's folder, if there is one.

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
        whole = (own for own in self.features.values() if own <= columns)
        numbers = _numbers(manifest, [training.label, training.group]).difference(*whole)
        if len(numbers) <= training.manifest_numbers:
            return False
        if self.partly_in(columns, [name]):
            return True
        if not is_beside and columns.intersection(self.file_columns):
            return False
        floats = manifest.rows[list(numbers)].select_dtypes("float")
        n_measurements = floats.mod(1).gt(0).any().sum()
        return 2 * len(numbers) >= len(self.features[name]) or n_measurements >= FEWEST_MEASUREMENTS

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
