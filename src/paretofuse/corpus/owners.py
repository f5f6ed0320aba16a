"""Finding the recording that a row of an annotation table names."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from paretofuse.corpus.manifest import Manifest
from paretofuse.corpus.paths import as_id
from paretofuse.corpus.spelling import spelling

_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,6}$", re.IGNORECASE)


class RecordingNames:
    """A manifest's rows by id and by file. A name may have more or fewer folders than the
    manifest gives, and another extension or none."""

    def __init__(self, manifest: Manifest, file_columns: Sequence[str]) -> None:
        self._ids = manifest.ids
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for row, name in enumerate(manifest.ids if manifest.has("id") else ()):
            self._by_id[spelling(as_id(name))].append(row)
        for column in filter(manifest.has, file_columns):
            for row, spellings in enumerate(
                zip(manifest.column(column), manifest.urls(column), strict=True)
            ):
                for parts in filter(None, (_parts(path or "") for path in spellings)):
                    self._by_stem[_stem(parts[-1])].append((row, parts))

    def rows_named(self, name: str, is_file: bool, likely: Collection[int]) -> list[int]:
        """The rows that fit a name best. Of equally good ones, those in `likely` are preferred.

        `is_file` says that the name is from a column of files, so that it is no id if it can be
        a file.
        """
        fits = [
            ((not is_file, 0, self._ids[row] == name, row in likely), row)
            for row in self._by_id.get(spelling(as_id(name)), ())
        ]
        *folders, own = _parts(name) or [""]
        for stem in {own, _stem(own)}:
            for row, (*listed, file) in self._by_stem.get(stem, ()):
                pairs = list(zip(reversed(folders), reversed(listed), strict=False))
                if all(ours == theirs for ours, theirs in pairs):
                    fits.append(((is_file, len(pairs), file == own, row in likely), row))
        best = max((fit for fit, _ in fits), default=None)
        return sorted({row for fit, row in fits if fit == best})


def _parts(path: str) -> list[str]:
    return [spelling(part) for part in as_id(path).split("/") if part.strip(".")]


def _stem(name: str) -> str:
    return spelling(_EXTENSION.sub("", name))
