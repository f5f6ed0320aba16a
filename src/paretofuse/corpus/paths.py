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

MAX_NAMES_TRIED = 20
DEEPEST_SEARCH = 3  # folders below the corpus's own, as in audio/train/speaker


def find(location: str, beside: str | None = None) -> str:
    """Resolve a path as `files.locate` does, matching accents in either Unicode form.

    macOS stores é as e and an accent, and a copy on Linux stays that way.
    """
    url = files.locate(location, beside)
    if url.isascii() or not Path(url).is_absolute() or lexists(url):
        return url
    path = Path()
    for name in Path(url).parts:
        forms = name, normalize("NFC", name), normalize("NFD", name)
        spellings = [path / form for form in forms]
        path = next(filter(lexists, spellings), path / name)
    return str(path)


def as_id(path: str) -> str:
    """Normalise a path, so that it is the same whether written on Windows, macOS or Linux."""
    return normalize("NFC", path.strip().replace("\\", "/"))


def locate_all(cells: Collection[str], folder: str) -> dict[str, str]:
    """Map each path to its URL, starting at `folder`. A bare name may also be in a subfolder."""
    urls = {cell: find(cell, f"{folder}/_") for cell in cells}
    bare = {cell: name for cell in cells if "/" not in (name := as_id(cell))}
    places = _places(folder, set(bare.values())) if bare else {}
    problems = Problems()
    for cell, name in sorted(bare.items()):
        matches = places.get(name, [])
        if len(matches) == 1:
            urls[cell] = matches[0]
        elif matches and urls[cell] not in matches:
            problems.append(
                f"{cell} could be any of {format_list(matches)}. Name a folder that holds it only "
                "once, or give its subfolder in the manifest."
            )
    problems.raise_any()
    return urls


def find_folder(manifest_url: str, cells: Iterable[str]) -> str | None:
    """The folder in which a manifest's paths start, if that is not the manifest's own.

    It searches below the manifest's folder, and then below the parent of that.
    """
    home = manifest_url.rpartition("/")[0]
    names = sorted({as_id(cell) for cell in cells} - {""})
    tried = names[:: len(names) // MAX_NAMES_TRIED + 1]
    if sum(bool(files.entry(find(name, manifest_url))) for name in tried) >= len(tried) / 2:
        return None
    for root in home, files.locate("..", manifest_url):
        places = _places(root, {name.rpartition("/")[2] for name in names}, DEEPEST_SEARCH)
        starts = {
            name: {url[: -len(name) - 1] for url in urls if url.endswith(f"/{name}")}
            for name in names
            if (urls := [*map(as_id, places.get(name.rpartition("/")[2], []))])
        }
        if len(starts := {name: at for name, at in starts.items() if at}) > len(names) / 2:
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
    """Yield the files below a folder, following links but entering no folder twice."""
    if files.is_remote(folder):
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
