"""Content digests of users' files, cached so that an unchanged file is not read again."""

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
from paretofuse.store.files import connect, for_each, is_remote

MIN_FILES_TO_LIST = 50
FILES_PER_BATCH = 64
# The resolution of file times in seconds: the kernel's, or FAT's if the times have no fraction.
FINE_TICK, COARSE_TICK = 0.02, 2.0

Batch = Callable[[], dict[str, str]]
ReadAll = Callable[[list[Batch]], Iterable[dict[str, str]]]


class Stamp(NamedTuple):
    """A summary of a file's metadata, whose `text` changes whenever the content may have.

    File times are coarse, so a write in the next `wait` seconds could leave the text as it is.
    """

    text: str
    wait: float = 0


def hash_locally(batches: Iterable[Batch]) -> Iterable[dict[str, str]]:
    """Hash the batches of files one after another, in this process."""
    return (batch() for batch in batches)


def fingerprints(
    store: Store, urls: Iterable[str], remember_as: str, read_all: ReadAll = hash_locally
) -> dict[str, str]:
    """Return the content digest of each file that exists, by URL.

    Parameters
    ----------
    store : where the digests are cached.
    urls : the files.
    remember_as : the name under which this set of files is cached.
    read_all : runs the batches of hashing, and may send them to a cluster.
    """
    cache_url = f"{store.url}/fingerprints/{digests.of_json(remember_as)}.json"
    known: dict[str, list[str]] = (documents.read(cache_url) or {}).get("files", {})
    stamps = _stamps(list(dict.fromkeys(urls)))
    unread = [url for url, stamp in stamps.items() if known.get(url, [None])[0] != stamp.text]
    if unread:
        time.sleep(max(stamps[url].wait for url in unread))
        starts = range(0, len(unread), FILES_PER_BATCH)
        batches = [partial(read_digests, unread[at : at + FILES_PER_BATCH]) for at in starts]
        read = {url: digest for hashed in read_all([*batches]) for url, digest in hashed.items()}
        # A file that a worker did not find may be visible only on this machine.
        read |= read_digests([url for url in unread if url not in read])
        for url in unread:
            known.pop(url, None)
        # If a file changed while we read, its digest may not be that of the file with this stamp.
        after = _stamps(list(read))
        for url, digest in read.items():
            is_unchanged = url in after and after[url].text == stamps[url].text
            known[url] = [stamps[url].text if is_unchanged else "", digest]
        documents.write(cache_url, {"files": known})
    return {url: known[url][1] for url in stamps if url in known}


def _stamps(urls: list[str]) -> dict[str, Stamp]:
    """Stamp the files that exist. A folder on S3 with many of them is listed in one request."""
    folders = defaultdict(list)
    for url in urls:
        folders[url.rpartition("/")[0]].append(url)
    stamps, one_by_one = dict[str, Stamp](), []
    for folder, members in folders.items():
        if is_remote(folder) and len(members) >= MIN_FILES_TO_LIST:
            stamps |= {entry.url: _stamp_object(entry) for entry in files.entries(folder)}
        else:
            one_by_one += members
    stamped = zip(
        one_by_one,
        for_each(_stamp, one_by_one, at=one_by_one[0]) if one_by_one else (),
        strict=True,
    )
    stamps |= {url: stamp for url, stamp in stamped if stamp}
    return {url: stamps[url] for url in urls if url in stamps}


def _stamp(url: str) -> Stamp | None:
    """Return a file's stamp, or None if it is missing or is a folder."""
    if is_remote(url):
        return (entry := files.entry(url)) and _stamp_object(entry)
    with suppress(FileNotFoundError), connect(url) as (_, path):
        if not S_ISDIR((status := os.stat(path)).st_mode):  # noqa: PTH116 (Path is slow to build)
            return _stamp_file(os.path.realpath(path), status)
    return None


def _stamp_object(entry: files.Entry) -> Stamp:
    return Stamp(f"{entry.size} {entry.etag or int(entry.modified)}")


def _stamp_file(real_path: str, status: os.stat_result) -> Stamp:
    """Stamp a local file. Its real path and inode count too, since a link can be repointed."""
    tick = FINE_TICK if status.st_ctime_ns % 10**9 else COARSE_TICK
    wait = min(tick, max(0, status.st_ctime + tick - time.time()))
    state = [real_path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return Stamp(digests.of_json(state)[:32], wait)


def read_digests(urls: list[str]) -> dict[str, str]:
    """Read the files that exist, and return their digests by URL."""

    def digest(url: str) -> str | None:
        with suppress(FileNotFoundError), files.opened(url) as file:
            return digests.of_file(file)
        return None

    hashed = zip(urls, for_each(digest, urls, at=urls[0]) if urls else (), strict=True)
    return {url: content for url, content in hashed if content}
