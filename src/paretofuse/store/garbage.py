"""Finding what nothing needs any more. It takes no lock, and is safe beside running jobs.

Versions have their own files, so only the cache is at stake. There, a run's lease holds what it
reads and writes; and should it lose a race all the same, a missing artifact is only a miss.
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
RENEWALS_IN_A_LIFETIME = 100


class Lease:
    """Holds some keys, all that they were made from, and all that is written from then on.

    Its files are named ID-N.json, and it lasts for as long as any of them is recent.
    """

    def __init__(self, store: Store) -> None:
        self._stem = f"{store.url}/leases/{uuid.uuid4().hex}"
        self._renewal = f"{self._stem}-0.json"
        self._keys: set[str] = set()
        self._urls: list[str] = []
        self._lock, self._closed = Lock(), Event()

    def hold(self, keys: Iterable[str]) -> str:
        """The URL of the lease's first file."""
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
        with self._lock:
            self._closed.set()
            urls, self._urls, self._keys = self._urls, [], set()
            files.remove_all(urls and [*urls, self._renewal])

    def _keep_renewing(self, closed: Event) -> None:
        """The other files keep their times, which say when the job started."""
        while not closed.wait(LIFETIME / RENEWALS_IN_A_LIFETIME):
            with self._lock, suppress(StorageError):  # the next renewal may succeed
                if not closed.is_set():
                    documents.write(self._renewal, {"keys": []})


# Only files that are named as we name them, in case the folder is not a store or not only one.
_OURS = re.compile(
    r"(blobs/\w\w/KEY|records/\w\w/KEY(/KEY)?\.json|checkpoints/KEY/KEY|leases/ID-\d+\.json"
    r"|names/[^/]+/(private/)?ID/[^/]+)(\.ID\.part)?".replace("KEY", "[0-9a-f]{64}").replace(
        "ID", "[0-9a-f]{32}"
    )
)


@dataclass(frozen=True)
class Garbage:
    entries: dict[str, list[Entry]]  # by the store's folder
    retired: list[Version]
    n_runs: int  # that hold a lease


def collect(store: Store, older_than: float, keep: int | None, delete: bool) -> Garbage:
    """What is older than these seconds, and is behind no alias and no lease.

    With `keep`, a name's versions go too, but for that many newest and those with an alias.
    """
    with closing(Lease(store)) as lease:
        own = lease.hold(())  # its time is the store's idea of now
        leases = files.entries(f"{store.url}/leases")
    now = next(entry.modified for entry in leases if entry.url == own)
    runs = {_run_of(e) for e in leases if e.modified > now - LIFETIME and e.url != own}
    live = [entry for entry in leases if _run_of(entry) in runs]
    cutoff = min([now - older_than, *(entry.modified for entry in live)])

    histories, retired = _retire(Registry(store), keep, delete)
    versions = [version for history in histories for version in history.versions.values()]
    held = {key for entry in live for key in (documents.read(entry.url) or {}).get("keys", ())}
    aliased = (v for h in histories for v in h.versions.values() if h.aliases(v))
    records = store.all_records()
    roots = {key for version in aliased for key in version.about["keeps"]}
    roots |= {k for k, entry in records.items() if entry.modified >= cutoff or k[:64] in held}
    kept = store.with_all_behind(roots)

    needed = {store.record_url(key) for key in kept}
    needed |= {
        store.blob_url(blob) for record in kept.values() for blob in record["blobs"].values()
    }
    needed |= {file_url(version.folder, file) for version in versions for file in version.files}
    needed_folders = {f"{store.url}/checkpoints/{key}" for key in held}

    def garbage_among(entries: Iterable[Entry]) -> list[Entry]:
        return [
            entry
            for entry in entries
            if entry.modified < cutoff
            and entry.url not in needed
            and entry.url.rpartition("/")[0] not in needed_folders
            and _OURS.fullmatch(entry.url[len(store.url) + 1 :])
        ]

    found = {}
    # Records go before their blobs. Each folder is listed last thing, to notice what was rewritten.
    for folder in "records", "blobs", "checkpoints", "names", "leases":
        found[folder] = garbage_among(files.entries(f"{store.url}/{folder}", deep=True))
        if delete:
            files.remove_all([entry.url for entry in found[folder]])
    return Garbage(found, retired, len(runs))


def _run_of(lease: Entry) -> str:
    return lease.url.rpartition("-")[0]


def _retire(
    registry: Registry, keep: int | None, delete: bool
) -> tuple[list[History], list[Version]]:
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
