"""Garbage collection, and the leases by which running jobs protect their artifacts from it.

Collection takes no lock. Versions have their own files, so only the cache is at stake. There, a
run's lease protects what it reads and writes, and if the run loses a race all the same, the missing
artifact is only a cache miss.
"""

import re
import uuid
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from threading import Event, Lock, Thread

from paretofuse.errors import StorageError
from paretofuse.store import documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.files import Entry
from paretofuse.store.registry import History, Registry, Version, file_url

LIFETIME = 7 * 86_400  # seconds; a run that is killed outright cannot give its lease back
RENEWALS_PER_LIFETIME = 100


class Lease:
    """A running job's hold on some keys, their ancestors, and all that is written afterwards.

    Its files are named ID-N.json, and it lasts for as long as any of them is recent.
    """

    def __init__(self, store: Store) -> None:
        self._stem = f"{store.url}/leases/{uuid.uuid4().hex}"
        self._renewal = f"{self._stem}-0.json"
        self._keys: set[str] = set()
        self._urls: list[str] = []
        self._lock, self._closed = Lock(), Event()

    def hold(self, keys: Iterable[str]) -> str:
        """Add keys to the lease, and return the URL of its first file."""
        with self._lock:
            if (new := set(keys) - self._keys) or not self._urls:
                url = f"{self._stem}-{len(self._urls) + 1}.json"
                documents.write(url, {"keys": sorted(new)})
                if not self._urls:
                    self._closed = Event()
                    Thread(target=self._keep_renewing, args=[self._closed], daemon=True).start()
                self._urls.append(url)
                self._keys |= new
            return self._urls[0]

    def close(self) -> None:
        """Give the lease up, and delete its files."""
        with self._lock:
            self._closed.set()
            urls, self._urls, self._keys = self._urls, [], set()
            files.remove_all(urls and [*urls, self._renewal])

    def _keep_renewing(self, closed: Event) -> None:
        """Rewrite the renewal file regularly. The others' times must show when the job began."""
        while not closed.wait(LIFETIME / RENEWALS_PER_LIFETIME):
            with self._lock, suppress(StorageError):  # the next renewal may succeed
                if not closed.is_set():
                    documents.write(self._renewal, {"keys": []})


# Only files named like a store's are ever deleted, since the folder may hold other things too.
_STORE_FILE = re.compile(
    r"(blobs/\w\w/KEY|records/\w\w/KEY(/KEY)?\.json|checkpoints/KEY/KEY|leases/ID-\d+\.json"
    r"|names/[^/]+/(private/)?ID/[^/]+)(\.ID\.part)?".replace("KEY", "[0-9a-f]{64}").replace(
        "ID", "[0-9a-f]{32}"
    )
)


@dataclass(frozen=True)
class Garbage:
    """The unneeded files by folder, the retired versions, and the number of runs with a lease."""

    entries: dict[str, list[Entry]]
    retired: list[Version]
    n_runs: int


def collect(store: Store, older_than: float, keep: int | None, delete: bool) -> Garbage:
    """Find the files that no alias and no running job needs.

    Parameters
    ----------
    store : the store to clean.
    older_than : the age in seconds below which a file is kept.
    keep : if given, retire each name's versions, except this many newest and any with an alias.
    delete : whether to delete the garbage, or only to report it.
    """
    with closing(Lease(store)) as lease:
        our_lease = lease.hold(())  # this file's time tells the time by the store's clock
        leases = files.entries(f"{store.url}/leases")
    now = next(entry.modified for entry in leases if entry.url == our_lease)
    runs = {_run_of(e) for e in leases if e.modified > now - LIFETIME and e.url != our_lease}
    live = [entry for entry in leases if _run_of(entry) in runs]
    cutoff = min([now - older_than, *(entry.modified for entry in live)])

    histories, retired = _retire(Registry(store), keep, delete)
    versions = [version for history in histories for version in history.versions.values()]
    held = {key for entry in live for key in (documents.read(entry.url) or {}).get("keys", ())}
    aliased = (v for h in histories for v in h.versions.values() if h.aliases(v))
    records = store.all_records()
    roots = {key for version in aliased for key in version.about["keeps"]}
    roots |= {k for k, entry in records.items() if entry.modified >= cutoff or k[:64] in held}
    kept = store.with_ancestors(roots)

    blobs = {digest for record in kept.values() for digest in record["blobs"].values()}
    needed = {*map(store.record_url, kept), *map(store.blob_url, blobs)}
    needed |= {file_url(version.folder, file) for version in versions for file in version.files}
    needed_folders = {f"{store.url}/checkpoints/{key}" for key in held}

    garbage = {}
    # Delete records before their blobs. List each folder late, so that a rewritten file is seen.
    for folder in "records", "blobs", "checkpoints", "names", "leases":
        garbage[folder] = [
            entry
            for entry in files.entries(f"{store.url}/{folder}", deep=True)
            if entry.modified < cutoff
            and entry.url not in needed
            and entry.url.rpartition("/")[0] not in needed_folders
            and _STORE_FILE.fullmatch(entry.url[len(store.url) + 1 :])
        ]
        if delete:
            files.remove_all([entry.url for entry in garbage[folder]])
    return Garbage(garbage, retired, len(runs))


def _run_of(lease: Entry) -> str:
    return lease.url.rpartition("-")[0]


def _retire(
    registry: Registry, keep: int | None, delete: bool
) -> tuple[list[History], list[Version]]:
    """Return each name's history without its surplus versions, and those versions."""

    def surplus(history: History) -> list[Version]:
        older = list(history.versions.values())[:-keep] if keep else []
        return [version for version in older if not history.aliases(version)]

    histories, retired = [], []
    for history in registry.histories():
        before = list(history.versions.values())
        if delete and surplus(history):
            history = registry.retire(history.name, surplus)
        else:
            history.apply({"action": "retire", "numbers": [v.number for v in surplus(history)]})
        histories.append(history)
        retired += [version for version in before if version.number not in history.versions]
    return histories, retired
