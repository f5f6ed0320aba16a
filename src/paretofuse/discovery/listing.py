"""Listing the files in a folder that could belong to a corpus."""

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
_SYSTEM_FILE = re.compile(r"\..*|~\$.*|__MACOSX|\$RECYCLE\.BIN|@eaDir|#recycle", re.DOTALL)
# In a manifest a backslash would separate folders. A surrogate stands for a byte that is not UTF-8.
_UNWRITABLE = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]")


class File(NamedTuple):
    """A recording or table, with its path relative to the corpus's folder."""

    path: str
    kind: Kind

    @property
    def stem(self) -> str:
        """The path without its extension."""
        return self.path.rpartition(".")[0]

    @property
    def suffix(self) -> str:
        """The extension in lower case, without its dot."""
        return self.path.rpartition(".")[2].lower()

    @property
    def folders(self) -> list[str]:
        """The names of the folders on the path, outermost first."""
        return self.path.split("/")[:-1]

    @property
    def name(self) -> str:
        """The file's name without its extension."""
        return self.stem.rpartition("/")[2]


def kind_of(path: str) -> Kind | None:
    """Return the kind of file that a path's extension suggests, or None for an unknown one."""
    return KINDS.get(PurePosixPath(path).suffix.lower())


def list_files(folder: str) -> tuple[list[File], list[str]]:
    """Return the files with a known extension, and the paths of all others."""
    paths = sorted(_relative_paths(folder))
    known = [File(path, kind) for path in paths if (kind := kind_of(path))]
    if refused := [file.path for file in known if _UNWRITABLE.search(file.path)]:
        raise InputError(
            *(
                f"{folder}: a manifest cannot hold the name {path!r}. Rename it, with no "
                "backslash or control character, in UTF-8."
                for path in refused
            )
        )
    return known, [path for path in paths if not kind_of(path)]


def _relative_paths(folder: str) -> Iterator[str]:
    if not is_remote(folder):
        return _walk(Path(folder))
    paths = (entry.url[len(folder) + 1 :] for entry in files.entries(folder, deep=True))
    return (path for path in paths if not any(map(_SYSTEM_FILE.fullmatch, path.split("/"))))


def _walk(root: Path) -> Iterator[str]:
    """Yield the relative paths of a local folder's files.

    Links are followed, since corpora often lie on another disk, but no folder is entered twice.
    """
    entered = set()
    for parent, folders, names in os.walk(root, onerror=_raise_listing_error, followlinks=True):
        place = Path(parent)
        # Skip Python environments, whose libraries ship sound files for their tests.
        if place.resolve() in entered or "pyvenv.cfg" in names:
            folders.clear()
            continue
        entered.add(place.resolve())
        folders[:] = sorted(name for name in folders if not _SYSTEM_FILE.fullmatch(name))
        within = place.relative_to(root)
        yield from (
            (within / name).as_posix() for name in names if not _SYSTEM_FILE.fullmatch(name)
        )


def _raise_listing_error(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}. Check the path.")
