"""How a run tells the garbage collector what it relies on."""

import uuid
from collections.abc import Iterable
from threading import Lock

from paretofuse.store import documents, files
from paretofuse.store.artifacts import Store

LIFETIME = 7 * 86_400  # seconds; a run that is killed outright cannot give its lease back


class Lease:
    """Holds some keys, all that they were made from, and all that is written from then on."""

    def __init__(self, store: Store) -> None:
        self._stem = f"{store.url}/leases/{uuid.uuid4().hex}"
        self._keys: set[str] = set()
        self._urls: list[str] = []
        self._lock = Lock()

    def hold(self, keys: Iterable[str]) -> str:
        """The URL of the lease's first file."""
        with self._lock:
            if (new := set(keys) - self._keys) or not self._urls:
                url = f"{self._stem}-{len(self._urls)}.json"
                documents.write(url, {"keys": sorted(new)})
                self._urls.append(url)
                self._keys |= new
            return self._urls[0]

    def close(self) -> None:
        urls, self._urls, self._keys = self._urls, [], set()
        files.remove_all(urls)
