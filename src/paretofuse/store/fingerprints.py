"""The content digests of users' files, remembered so that an unchanged file is not read again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.backends import for_each, is_remote

FILES_WORTH_A_LISTING = 50
FILES_IN_A_BATCH = 64

Batch = Callable[[], dict[str, str]]
ReadAll = Callable[[list[Batch]], Iterable[dict[str, str]]]


def read_here(batches: Iterable[Batch]) -> Iterable[dict[str, str]]:
    return (batch() for batch in batches)


def fingerprints(
    store: Store, urls: Iterable[str], remember_as: str, read_all: ReadAll = read_here
) -> dict[str, str]:
    """The digest of each URL that exists. `read_all` may have a cluster do the reading."""
    memory = f"{store.url}/fingerprints/{digests.of_json(remember_as)}.json"
    known: dict[str, list[str]] = (documents.read(memory) or {}).get("files", {})
    stamps = _stamps(list(dict.fromkeys(urls)))
    unread = [url for url, stamp in stamps.items() if known.get(url, [None])[0] != stamp]
    if unread:
        starts = range(0, len(unread), FILES_IN_A_BATCH)
        batches = [partial(_digests, unread[at : at + FILES_IN_A_BATCH]) for at in starts]
        read = {url: digest for found in read_all([*batches]) for url, digest in found.items()}
        # Read here what a worker could not find: it is either gone, or out of that worker's sight.
        read |= _digests([url for url in unread if url not in read])
        for url in unread:
            known.pop(url, None)
        known |= {url: [stamps[url], digest] for url, digest in read.items()}
        documents.write(memory, {"files": known})
    return {url: known[url][1] for url in stamps if url in known}


def _stamps(urls: list[str]) -> dict[str, str]:
    """One request lists a thousand objects, where asking for each would take a thousand."""
    folders = defaultdict(list)
    for url in urls:
        folders[url.rpartition("/")[0]].append(url)
    found, singles = dict[str, str](), []
    for folder, own in folders.items():
        if is_remote(folder) and len(own) >= FILES_WORTH_A_LISTING:
            found |= {entry.url: entry.stamp for entry in files.entries(folder)}
        else:
            singles += own
    asked = for_each(files.entry, singles, at=singles[0]) if singles else ()
    found |= {entry.url: entry.stamp for entry in asked if entry}
    return {url: found[url] for url in urls if url in found}


def _digests(urls: list[str]) -> dict[str, str]:
    def digest(url: str) -> str | None:
        with suppress(FileNotFoundError), files.opened(url) as file:
            return digests.of_file(file)
        return None

    found = zip(urls, for_each(digest, urls, at=urls[0]) if urls else (), strict=True)
    return {url: content for url, content in found if content}
