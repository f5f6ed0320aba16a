"""How a run tells the garbage collector what it relies on."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from threading import Event, Lock, Thread

from paretofuse.errors import StorageError
from paretofuse.store import documents, files
from paretofuse.store.artifacts import Store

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
