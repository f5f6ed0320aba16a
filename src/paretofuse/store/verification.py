"""Verification of every stored byte against its digest, with repair where that is possible."""

from dataclasses import dataclass, field
from functools import cache

from paretofuse.store import files
from paretofuse.store.artifacts import Store, read_verified
from paretofuse.store.files import for_each
from paretofuse.store.registry import Registry, file_url
from paretofuse.tracking import Tracker, untracked


@dataclass
class Verification:
    """How much was verified, and a message for each item that is damaged or was repaired."""

    n_records: int
    n_versions: int
    damaged: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)


def verify_store(registry: Registry, mend: bool, track: Tracker = untracked) -> Verification:
    """Verify the cache and every published version.

    With `mend`, drop the damaged cache entries, and restore a version's damaged files from the
    cache.
    """
    store, keys = registry.store, list(registry.store.all_records())
    versions = [v for history in registry.histories() for v in history.versions.values()]
    result = Verification(len(keys), len(versions))
    for key in _damaged_records(store, keys, track):
        if mend:
            files.remove(store.record_url(key))
            result.mended.append(f"Dropped the cache entry {key}; a run that needs it rebuilds it.")
        else:
            result.damaged.append(f"The cache entry {key} is damaged.")
    for version in track(versions, "Verify versions"):
        for name, digest in version.files.items():
            url = file_url(version.folder, name)
            if read_verified(url, digest) is not None:
                continue
            if mend and (data := read_verified(store.blob_url(digest), digest)) is not None:
                files.write(url, data, flush=True)
                result.mended.append(f"Restored {name} of {version}.")
            else:
                result.damaged.append(f"{version} is damaged: {url}")
    return result


def _damaged_records(store: Store, keys: list[str], track: Tracker) -> list[str]:
    @cache
    def blob_is_intact(digest: str) -> bool:
        return read_verified(store.blob_url(digest), digest) is not None

    def is_intact(key: str) -> bool:
        record = store.record(key)
        if record and all(map(blob_is_intact, record["blobs"].values())):
            return True
        return files.entry(store.record_url(key)) is None  # collected since it was listed

    checked = zip(
        track(keys, "Verify the cache"), for_each(is_intact, keys, store.url), strict=True
    )
    return [key for key, intact in checked if not intact]
