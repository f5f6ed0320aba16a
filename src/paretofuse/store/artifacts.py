"""The content-addressed store: immutable blobs, and a record for each key, written last."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

from paretofuse.errors import DamagedArtifactError
from paretofuse.home import default_store
from paretofuse.store import codec, digests, documents, files
from paretofuse.store.files import for_each

KEYS_WORTH_A_LISTING = 2000

Record = dict[str, Any]


@dataclass(frozen=True)
class Store:
    """A store at an absolute path or an s3:// URL. Two writers of one key do no harm."""

    url: str

    @classmethod
    def at(cls, location: str | PathLike[str] | None) -> Self:
        return cls(files.folder(location or default_store()))

    def save(self, key: str, value: Any, lineage: Record) -> None:
        blobs = {}
        for name, data in codec.encode(value).items():
            blobs[name] = digests.of_bytes(data)
            files.write(self.blob_url(blobs[name]), data)
        documents.write(self.record_url(key), {"key": key, **lineage, "blobs": blobs})

    def load(self, key: str) -> Any:
        return codec.decode(self.read(key))

    def read(self, key: str) -> dict[str, bytes]:
        """An artifact's verified files. A damaged one loses its record, and so becomes a miss."""
        if record := self.record(key):
            blobs = {n: verified(self.blob_url(d), d) for n, d in record["blobs"].items()}
            intact = {name: data for name, data in blobs.items() if data is not None}
            if len(intact) == len(blobs):
                return intact
            files.remove(self.record_url(key))
        raise DamagedArtifactError(key)

    def record(self, key: str) -> Record | None:
        """A key's record, or None if it is absent or damaged."""
        record = documents.read(self.record_url(key))
        return record if record and record.get("key") == key else None

    def records(self, keys: Iterable[str]) -> dict[str, Record]:
        """The intact records among these keys."""
        keys = list(keys)
        if sum("/" not in key for key in keys) > KEYS_WORTH_A_LISTING:
            folders = {f"{self.url}/records/{key[:2]}" for key in keys}
            listed = {name for folder in folders for name in files.names_in(folder)}
            keys = [key for key in keys if "/" in key or f"{key}.json" in listed]
        found = zip(keys, for_each(self.record, keys, at=self.url), strict=True)
        return {key: record for key, record in found if record}

    def keys_under(self, prefix: str) -> list[str]:
        """The keys of the form `prefix/name`."""
        names = files.names_in(self.record_url(prefix).removesuffix(".json"))
        return [f"{prefix}/{n.removesuffix('.json')}" for n in names if n.endswith(".json")]

    def keys_starting(self, start: str) -> list[str]:
        names = files.names_in(f"{self.url}/records/{start[:2]}")
        return [name[:-5] for name in names if name.startswith(start) and name.endswith(".json")]

    def with_all_behind(self, keys: set[str]) -> dict[str, Record]:
        """The records of these keys, of their inputs, and so on back to the data."""
        found, seen = dict[str, Record](), set(keys)
        while keys:
            found |= (records := self.records(keys))
            keys = {key for record in records.values() for key in record.get("needs", ())} - seen
            seen |= keys
        return found

    def all_records(self) -> dict[str, files.Entry]:
        """Every record's file by its key, unread."""
        folder = f"{self.url}/records/"
        return {
            entry.url[len(folder) + 3 :].removesuffix(".json"): entry
            for entry in files.entries(folder[:-1], deep=True)
            if entry.url.endswith(".json")
        }

    def blob_url(self, digest: str) -> str:
        return f"{self.url}/blobs/{digest[:2]}/{digest}"

    def record_url(self, key: str) -> str:
        return f"{self.url}/records/{key[:2]}/{key}.json"


def verified(url: str, digest: str) -> bytes | None:
    """A file's content, or None if it is gone or is not what the digest promises."""
    try:
        data = files.read(url)
    except FileNotFoundError:
        return None
    return data if digests.of_bytes(data) == digest else None
