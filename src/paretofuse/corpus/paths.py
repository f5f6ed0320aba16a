"""Finding the file that a person means by a path, beside a manifest or in a folder below it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from os.path import lexists
from pathlib import Path
from unicodedata import normalize

from paretofuse.errors import InputError, Problems, format_list
from paretofuse.store import files
from paretofuse.store.files import is_remote

MOST_NAMES_TRIED = 20
DEEPEST_SEARCH = 3  # folders below the corpus's own, as in audio/train/speaker


def find(location: str, beside: str | None = None) -> str:
    """As `files.locate`. macOS keeps é as e and an accent, and a copy on Linux stays that way."""
    url = files.locate(location, beside)
    if url.isascii() or not Path(url).is_absolute() or lexists(url):
        return url
    found = Path()
    for name in Path(url).parts:
        spellings = (
            found / each for each in (name, normalize("NFC", name), normalize("NFD", name))
        )
        found = next(filter(lexists, spellings), found / name)
    return str(found)


def as_id(path: str) -> str:
    """The same for a path from Windows, macOS or Linux, with or without spaces round it."""
    return normalize("NFC", path.strip().replace("\\", "/"))


def locate_all(cells: Collection[str], folder: str) -> dict[str, str]:
    """The URL of each path, starting at `folder`. A bare name may also lie in a subfolder."""
    urls = {cell: find(cell, f"{folder}/_") for cell in cells}
    bare = {cell: name for cell in cells if "/" not in (name := as_id(cell))}
    places = _places(folder, set(bare.values())) if bare else {}
    problems = Problems()
    for cell, name in sorted(bare.items()):
        found = places.get(name, [])
        if len(found) == 1:
            urls[cell] = found[0]
        elif found and urls[cell] not in found:
            problems.append(
                f"{cell} could be any of {format_list(found)}. Name a folder that holds it only "
                "once, or give its subfolder in the manifest."
            )
    problems.raise_any()
    return urls


def find_folder(manifest_url: str, cells: Iterable[str]) -> str | None:
    """The folder in which a manifest's paths start, if that is not the manifest's own.

    It searches below the manifest's folder, and then below the parent of that.
    """
    own = manifest_url.rpartition("/")[0]
    names = sorted({as_id(cell) for cell in cells} - {""})
    tried = names[:: len(names) // MOST_NAMES_TRIED + 1]
    if sum(bool(files.entry(find(name, manifest_url))) for name in tried) >= len(tried) / 2:
        return None
    for root in own, files.locate("..", manifest_url):
        places = _places(root, {name.rpartition("/")[2] for name in names}, DEEPEST_SEARCH)
        starts = {
            name: {url[: -len(name) - 1] for url in found if url.endswith(f"/{name}")}
            for name in names
            if (found := [*map(as_id, places.get(name.rpartition("/")[2], []))])
        }
        if len(starts := {name: each for name, each in starts.items() if each}) > len(names) / 2:
            return find(_common_folder(manifest_url, starts))
    return None


def _common_folder(manifest_url: str, starts: dict[str, set[str]]) -> str:
    """Given the folders from which each path leads to a file, the one to start all of them at."""
    if len(shared := set.intersection(*starts.values())) == 1:
        return shared.pop()
    for name, folders in starts.items():
        if len(folders) > 1:
            raise InputError(
                f"{manifest_url} lists {name}, which is in each of {format_list(sorted(folders))}. "
                "Name the right one with --folder."
            )
    levels = zip(*(folder.split("/") for folder in set.union(*starts.values())), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _places(folder: str, names: set[str], depth: float = float("inf")) -> dict[str, list[str]]:
    """The URLs below a folder of the files that have these names."""
    places = defaultdict(list)
    for url in _files_below(folder, depth):
        if (name := as_id(files.file_name(url))) in names:
            places[name].append(url)
    return {name: sorted(urls) for name, urls in places.items()}


def _files_below(folder: str, depth: float) -> Iterator[str]:
    """It follows links, since corpora often lie on another disk, but enters no folder twice."""
    if is_remote(folder):
        yield from (entry.url for entry in files.entries(folder, deep=True))
        return
    entered = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in entered:
            subfolders.clear()
            continue
        entered.add(real)
        is_last = len(Path(parent).relative_to(folder).parts) >= depth
        subfolders[:] = [] if is_last else sorted(s for s in subfolders if not s.startswith("."))
        yield from (str(Path(parent, name)) for name in names)
