"""The content digests of users' files, remembered so that an unchanged file is not read again."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from stat import S_ISDIR
from typing import NamedTuple

from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.files import for_each, is_remote, reach

FILES_WORTH_A_LISTING = 50
FILES_IN_A_BATCH = 64
# In seconds, the steps of a disk's clock: the kernel's, or FAT's if its times have no fraction.
FINE_TICK, COARSE_TICK = 0.02, 2.0

Batch = Callable[[], dict[str, str]]
ReadAll = Callable[[list[Batch]], Iterable[dict[str, str]]]


class Stamp(NamedTuple):
    text: str  # differs whenever the content may
    wait: float = 0  # the seconds until a write would change the text


def read_here(batches: Iterable[Batch]) -> Iterable[dict[str, str]]:
    return (batch() for batch in batches)


def fingerprints(
    store: Store, urls: Iterable[str], remember_as: str, read_all: ReadAll = read_here
) -> dict[str, str]:
    """The digest of each URL that exists. `read_all` may have a cluster do the reading."""
    memory = f"{store.url}/fingerprints/{digests.of_json(remember_as)}.json"
    known: dict[str, list[str]] = (documents.read(memory) or {}).get("files", {})
    stamps = _stamps(list(dict.fromkeys(urls)))
    unread = [url for url, stamp in stamps.items() if known.get(url, [None])[0] != stamp.text]
    if unread:
        time.sleep(max(stamps[url].wait for url in unread))
        starts = range(0, len(unread), FILES_IN_A_BATCH)
        batches = [partial(read_digests, unread[at : at + FILES_IN_A_BATCH]) for at in starts]
        read = {url: digest for found in read_all([*batches]) for url, digest in found.items()}
        # Read here what a worker could not find: it is either gone, or out of that worker's sight.
        read |= read_digests([url for url in unread if url not in read])
        for url in unread:
            known.pop(url, None)
        # If a file changed while we read, its digest may not be that of the file with this stamp.
        after = _stamps(list(read))
        for url, digest in read.items():
            is_steady = url in after and after[url].text == stamps[url].text
            known[url] = [stamps[url].text if is_steady else "", digest]
        documents.write(memory, {"files": known})
    return {url: known[url][1] for url in stamps if url in known}


def _stamps(urls: list[str]) -> dict[str, Stamp]:
    """One request lists a thousand objects, where asking for each would take a thousand."""
    folders = defaultdict(list)
    for url in urls:
        folders[url.rpartition("/")[0]].append(url)
    found, singles = dict[str, Stamp](), []
    for folder, own in folders.items():
        if is_remote(folder) and len(own) >= FILES_WORTH_A_LISTING:
            found |= {entry.url: _of_object(entry) for entry in files.entries(folder)}
        else:
            singles += own
    asked = zip(singles, for_each(_stamp, singles, at=singles[0]) if singles else (), strict=True)
    found |= {url: stamp for url, stamp in asked if stamp}
    return {url: found[url] for url in urls if url in found}


def _stamp(url: str) -> Stamp | None:
    """None unless it is a file."""
    if is_remote(url):
        return (entry := files.entry(url)) and _of_object(entry)
    with suppress(FileNotFoundError), reach(url) as (_, path):
        if not S_ISDIR((status := os.stat(path)).st_mode):  # noqa: PTH116 (Path is slow to build)
            return _of_file(os.path.realpath(path), status)
    return None


def _of_object(entry: files.Entry) -> Stamp:
    return Stamp(f"{entry.size} {entry.etag or int(entry.modified)}")


def _of_file(real_path: str, status: os.stat_result) -> Stamp:
    """Equal sizes and times are not enough, since a link or a folder may lead to another file."""
    tick = FINE_TICK if status.st_ctime_ns % 10**9 else COARSE_TICK
    wait = min(tick, max(0, status.st_ctime + tick - time.time()))
    state = [real_path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return Stamp(digests.of_json(state)[:32], wait)


def read_digests(urls: list[str]) -> dict[str, str]:
    """Of those that exist."""

    def digest(url: str) -> str | None:
        with suppress(FileNotFoundError), files.opened(url) as file:
            return digests.of_file(file)
        return None

    found = zip(urls, for_each(digest, urls, at=urls[0]) if urls else (), strict=True)
    return {url: content for url, content in found if content}
