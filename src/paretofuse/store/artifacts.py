"""The content-addressed store, which caches the result of every stage.

A value is saved as immutable blobs, each named by its digest, and a record that lists them under
the stage's key. The record is written last, so an interrupted save is merely a cache miss.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from paretofuse.errors import DamagedArtifactError
from paretofuse.home import default_store
from paretofuse.store import codec, digests, documents, files
from paretofuse.store.files import for_each

MIN_KEYS_TO_LIST = 2000

Record = dict[str, Any]


@dataclass(frozen=True)
class Store:
    """A store at an absolute path or an s3:// URL. Two writers of one key do no harm."""

    url: str

    @classmethod
    def at(cls, location: str | PathLike[str] | None) -> Self:
        """Return the store at a path or URL, or the default store for None."""
        return cls(files.folder(location or default_store()))

    def save(self, key: str, value: Any, lineage: Record) -> None:
        """Save a value under a key. `lineage` is added to its record, and says how it was made."""
        blobs = {}
        for name, data in codec.encode(value).items():
            blobs[name] = digests.of_bytes(data)
            files.write(self.blob_url(blobs[name]), data)
        documents.write(self.record_url(key), {"key": key, **lineage, "blobs": blobs})

    def load(self, key: str) -> Any:
        """Return the value saved under a key, or raise `DamagedArtifactError`."""
        return codec.decode(self.read(key))

    def read(self, key: str) -> dict[str, bytes]:
        """Return an artifact's files by name, verified against their digests.

        A damaged artifact raises `DamagedArtifactError` and loses its record, so that the next
        attempt computes it again.
        """
        if record := self.record(key):
            blobs = {n: read_verified(self.blob_url(d), d) for n, d in record["blobs"].items()}
            intact = {name: data for name, data in blobs.items() if data is not None}
            if len(intact) == len(blobs):
                return intact
            files.remove(self.record_url(key))
        raise DamagedArtifactError(key)

    def record(self, key: str) -> Record | None:
        """Return a key's record, or None if it is absent or damaged."""
        record = documents.read(self.record_url(key))
        return record if record and record.get("key") == key else None

    def records(self, keys: Iterable[str]) -> dict[str, Record]:
        """Return the intact records of these keys.

        For many keys, the folders are listed first, which saves a request for each absent one.
        """
        keys = list(keys)
        if sum("/" not in key for key in keys) > MIN_KEYS_TO_LIST:
            folders = {f"{self.url}/records/{key[:2]}" for key in keys}
            listed = {name for folder in folders for name in files.names_in(folder)}
            keys = [key for key in keys if "/" in key or f"{key}.json" in listed]
        fetched = zip(keys, for_each(self.record, keys, at=self.url), strict=True)
        return {key: record for key, record in fetched if record}

    def keys_under(self, prefix: str) -> list[str]:
        """Return the stored keys of the form `prefix/name`."""
        names = files.names_in(self.record_url(prefix).removesuffix(".json"))
        return [f"{prefix}/{n.removesuffix('.json')}" for n in names if n.endswith(".json")]

    def keys_starting(self, start: str) -> list[str]:
        """Return the stored keys that start with these two or more characters."""
        names = files.names_in(f"{self.url}/records/{start[:2]}")
        return [name[:-5] for name in names if name.startswith(start) and name.endswith(".json")]

    def with_ancestors(self, keys: set[str]) -> dict[str, Record]:
        """Return the records of these keys, of their inputs, and so on back to the data."""
        ancestors, seen = dict[str, Record](), set(keys)
        while keys:
            ancestors |= (records := self.records(keys))
            keys = {key for record in records.values() for key in record.get("needs", ())} - seen
            seen |= keys
        return ancestors

    def all_records(self) -> dict[str, files.Entry]:
        """List the file of every record by its key, without reading any."""
        folder = f"{self.url}/records/"
        return {
            entry.url[len(folder) + 3 :].removesuffix(".json"): entry
            for entry in files.entries(folder[:-1], deep=True)
            if entry.url.endswith(".json")
        }

    def blob_url(self, digest: str) -> str:
        """Return where the blob with this digest is stored."""
        return f"{self.url}/blobs/{digest[:2]}/{digest}"

    def record_url(self, key: str) -> str:
        """Return where the record of this key is stored."""
        return f"{self.url}/records/{key[:2]}/{key}.json"


def read_verified(url: str, digest: str) -> bytes | None:
    """Return a file's content, or None if it is missing or does not match the digest."""
    try:
        data = files.read(url)
    except FileNotFoundError:
        return None
    return data if digests.of_bytes(data) == digest else None
