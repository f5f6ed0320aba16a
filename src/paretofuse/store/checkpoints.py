"""Checkpoints that let an interrupted search resume.

A search is deterministic, so it resumes by running from the start and replaying its saved scores.
"""

import time
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from paretofuse.store import digests, files
from paretofuse.store.artifacts import Store, read_verified
from paretofuse.store.files import for_each

SECONDS_BETWEEN_SAVES = 2
WORK_PER_SAVE = 20  # saving takes at most a twentieth of a search's time


class Checkpoint:
    """The saved scores of one search, by batch of candidates.

    Each save adds a file that is named by its digest. A batch with a NaN score is kept only in the
    caller's `incomplete` dictionary, so that another run tries it again.
    """

    def __init__(self, store: Store, key: str, incomplete: dict[str, NDArray[Any]]) -> None:
        self._folder = f"{store.url}/checkpoints/{key}"
        self._files = files.names_in(self._folder)
        self._scores, self.incomplete = dict(incomplete), incomplete
        for data in filter(None, for_each(self._read, self._files, at=store.url)):
            self._scores |= safetensors.numpy.load(data)
        self._unsaved: dict[str, NDArray[Any]] = {}
        self._last_save, self._save_seconds = time.monotonic(), 0.0

    def lookup(self, batch: NDArray[Any]) -> NDArray[Any] | None:
        """Return the saved scores of a batch, or None if it has not been scored."""
        return self._scores.get(_batch_digest(batch)) if self._scores else None

    def add(self, batch: NDArray[Any], scores: NDArray[Any]) -> None:
        """Add a batch's scores, and save every few seconds in case a generation is long."""
        kept = self.incomplete if np.isnan(scores).any() else self._unsaved
        kept[_batch_digest(batch)] = np.ascontiguousarray(scores)
        if time.monotonic() > self._last_save + SECONDS_BETWEEN_SAVES:
            self.save()

    def save_if_cheap(self) -> None:
        """Save, unless that would take too large a share of the time since the last save."""
        if time.monotonic() >= self._last_save + WORK_PER_SAVE * self._save_seconds:
            self.save()

    def save(self) -> None:
        """Write the scores that were added since the last save."""
        if self._unsaved:
            start, data = time.monotonic(), safetensors.numpy.save(self._unsaved)
            self._files.append(digests.of_bytes(data))
            files.write(f"{self._folder}/{self._files[-1]}", data)
            self._unsaved, self._last_save = {}, time.monotonic()
            self._save_seconds = self._last_save - start

    def discard(self) -> None:
        """Delete the checkpoint's files, once the search has finished."""
        files.remove_all([f"{self._folder}/{name}" for name in self._files])

    def _read(self, name: str) -> bytes | None:
        return read_verified(f"{self._folder}/{name}", name)


def _batch_digest(batch: NDArray[Any]) -> str:
    return digests.of_bytes(batch.tobytes())
