"""The content-addressed store: immutable blobs, and a record for each key, written last."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from paretofuse.errors import DamagedArtifactError, StorageError
from paretofuse.store import codec, digests, files

FORMAT = 1
KEYS_WORTH_A_LISTING = 2000

Record = dict[str, Any]


@dataclass(frozen=True)
class Store:
    """A store at an absolute path or an s3:// URL. Two writers of one key do no harm."""

    url: str

    def save(self, key: str, value: Any, lineage: Record) -> None:
        blobs = {}
        for name, data in codec.encode(value).items():
            blobs[name] = digests.of_bytes(data)
            files.write(self._blob_url(blobs[name]), data)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        record = {"format": FORMAT, "key": key, "created": created, **lineage, "blobs": blobs}
        sealed = {**record, "checksum": digests.of_json(record)}
        files.write(self._record_url(key), json.dumps(sealed).encode())

    def load(self, key: str) -> Any:
        return codec.decode(self.read(key))

    def read(self, key: str) -> dict[str, bytes]:
        """An artifact's verified files. A damaged one loses its record, and so becomes a miss."""
        if record := self.record(key):
            blobs = {name: self._blob(digest) for name, digest in record["blobs"].items()}
            intact = {name: data for name, data in blobs.items() if data is not None}
            if len(intact) == len(blobs):
                return intact
            files.remove(self._record_url(key))
        raise DamagedArtifactError(key)

    def record(self, key: str) -> Record | None:
        """A key's record, or None if it is absent or damaged."""
        try:
            record = json.loads(files.read(self._record_url(key)))
        except (FileNotFoundError, ValueError):
            return None
        if not isinstance(record, dict):
            return None
        if record.pop("checksum", None) != digests.of_json(record) or record["key"] != key:
            return None
        if record["format"] > FORMAT:
            raise StorageError(
                f"{self.url} was written by a newer paretofuse (format {record['format']}). "
                "Upgrade, or name another store."
            )
        return record

    def records(self, keys: Iterable[str]) -> dict[str, Record]:
        """The intact records among these keys."""
        keys = list(keys)
        if len(keys) > KEYS_WORTH_A_LISTING and "/" not in keys[0]:
            folders = {f"{self.url}/records/{key[:2]}" for key in keys}
            listed = {name for folder in folders for name in files.names_in(folder)}
            keys = [key for key in keys if f"{key}.json" in listed]
        with ThreadPoolExecutor(8) as threads:
            # Threads hide an object store's latency, but only slow a disk down.
            each = threads.map if "://" in self.url else map
            found = zip(keys, each(self.record, keys), strict=True)
            return {key: record for key, record in found if record}

    def keys_under(self, prefix: str) -> list[str]:
        """The keys of the form `prefix/name`."""
        names = files.names_in(self._record_url(prefix).removesuffix(".json"))
        return [f"{prefix}/{n.removesuffix('.json')}" for n in names if n.endswith(".json")]

    def _blob(self, digest: str) -> bytes | None:
        try:
            data = files.read(self._blob_url(digest))
        except FileNotFoundError:
            return None
        return data if digests.of_bytes(data) == digest else None

    def _blob_url(self, digest: str) -> str:
        return f"{self.url}/blobs/{digest[:2]}/{digest}"

    def _record_url(self, key: str) -> str:
        return f"{self.url}/records/{key[:2]}/{key}.json"
