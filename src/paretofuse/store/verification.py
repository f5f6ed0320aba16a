"""Checking every stored byte against its digest, and mending what can be mended."""

from dataclasses import dataclass, field
from functools import cache

from paretofuse.store import files
from paretofuse.store.artifacts import Store, verified
from paretofuse.store.files import for_each
from paretofuse.store.registry import Registry, file_url
from paretofuse.tracking import Tracker, untracked


@dataclass
class Findings:
    n_records: int
    n_versions: int
    damaged: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)


def audit(registry: Registry, mend: bool, track: Tracker = untracked) -> Findings:
    store, keys = registry.store, list(registry.store.all_records())
    versions = [v for history in registry.histories() for v in history.versions.values()]
    found = Findings(len(keys), len(versions))
    for key in _damaged_records(store, keys, track):
        if mend:
            files.remove(store.record_url(key))
            found.mended.append(f"Dropped the cache entry {key}; a run that needs it rebuilds it.")
        else:
            found.damaged.append(f"The cache entry {key} is damaged.")
    for version in track(versions, "Verify versions"):
        for name, digest in version.files.items():
            url = file_url(version.folder, name)
            if verified(url, digest) is not None:
                continue
            if mend and (data := verified(store.blob_url(digest), digest)) is not None:
                files.write(url, data, flush=True)
                found.mended.append(f"Restored {name} of {version}.")
            else:
                found.damaged.append(f"{version} is damaged: {url}")
    return found


def _damaged_records(store: Store, keys: list[str], track: Tracker) -> list[str]:
    @cache
    def blob_is_sound(digest: str) -> bool:
        return verified(store.blob_url(digest), digest) is not None

    def is_sound(key: str) -> bool:
        record = store.record(key)
        if record and all(map(blob_is_sound, record["blobs"].values())):
            return True
        return files.entry(store.record_url(key)) is None  # collected since it was listed

    checked = zip(track(keys, "Verify the cache"), for_each(is_sound, keys, store.url), strict=True)
    return [key for key, sound in checked if not sound]
