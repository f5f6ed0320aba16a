"""The files of a folder that could belong to a corpus."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from paretofuse.errors import InputError
from paretofuse.features.catalog import AUDIO_SUFFIXES, TABLE_SUFFIXES, VIDEO_SUFFIXES
from paretofuse.store import files
from paretofuse.store.files import is_remote

Kind = Literal["audio", "video", "signal", "table"]

KINDS: dict[str, Kind] = {
    **dict.fromkeys(AUDIO_SUFFIXES, "audio"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    **dict.fromkeys((".edf", ".bdf"), "signal"),
    **dict.fromkeys(TABLE_SUFFIXES, "table"),
}
# Hidden files, Office's locks, and what macOS, Windows and Synology leave on a disk.
_LITTER = re.compile(r"\..*|~\$.*|__MACOSX|\$RECYCLE\.BIN|@eaDir|#recycle", re.DOTALL)
# A manifest reads a backslash as a folder, and a surrogate is a byte that was not UTF-8.
_UNWRITABLE = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]")


class File(NamedTuple):
    path: str  # from the corpus's folder
    kind: Kind

    @property
    def stem(self) -> str:
        """The path without its extension."""
        return self.path.rpartition(".")[0]

    @property
    def suffix(self) -> str:
        return self.path.rpartition(".")[2].lower()

    @property
    def folders(self) -> list[str]:
        return self.path.split("/")[:-1]

    @property
    def name(self) -> str:
        return self.stem.rpartition("/")[2]


def kind_of(path: str) -> Kind | None:
    return KINDS.get(PurePosixPath(path).suffix.lower())


def list_files(folder: str) -> tuple[list[File], list[str]]:
    """The files with an extension that we read, and the paths of the others."""
    paths = sorted(_paths(folder))
    found = [File(path, kind) for path in paths if (kind := kind_of(path))]
    if odd := [file.path for file in found if _UNWRITABLE.search(file.path)]:
        raise InputError(
            *(
                f"{folder}: a manifest cannot hold the name {path!r}. Rename it, with no "
                "backslash or control character, in UTF-8."
                for path in odd
            )
        )
    return found, [path for path in paths if not kind_of(path)]


def _paths(folder: str) -> Iterator[str]:
    if not is_remote(folder):
        return _walk(Path(folder))
    paths = (entry.url[len(folder) + 1 :] for entry in files.entries(folder, deep=True))
    return (path for path in paths if not any(map(_LITTER.fullmatch, path.split("/"))))


def _walk(root: Path) -> Iterator[str]:
    """Follows links, for corpora often lie on another disk, but enters no folder twice."""
    entered = set()
    for parent, folders, names in os.walk(root, onerror=_refuse, followlinks=True):
        place = Path(parent)
        # A Python environment holds its libraries' test sounds.
        if place.resolve() in entered or "pyvenv.cfg" in names:
            folders.clear()
            continue
        entered.add(place.resolve())
        folders[:] = sorted(name for name in folders if not _LITTER.fullmatch(name))
        within = place.relative_to(root)
        yield from ((within / name).as_posix() for name in names if not _LITTER.fullmatch(name))


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}. Check the path.")
