"""Claims on an experiment's name, which keep two projects from sharing versions by accident.

Users keep no project id. Instead, each run leaves a claim that says where its experiment file was
and what data it used, and a later run must resemble one of the claims on its name. A project can
therefore move, grow and change gradually, while an unrelated one resembles none.
"""

import socket
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from heapq import nsmallest

from paretofuse.errors import CannotPublishError, StorageError
from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store
from paretofuse.store.files import for_each, is_remote

SKETCH_SIZE = 256
MIN_SHARED_FRACTION = 0.25  # of the smaller corpus, since unrelated ones may share a silent clip
FIRST = "first.json"


@dataclass(frozen=True)
class Claim:
    """A description of the project that ran under a name."""

    experiment: str  # the file's URL
    host: str
    saved: float  # when the file was last changed, which moving it preserves
    label: str  # the column
    classes: list[str]
    contents: list[str]  # the keys of the datasets, and the digests of the tables
    samples: list[str]  # a `sketch` of the samples' content

    def continues(self, earlier: "Claim") -> bool:
        """Return whether this is a later state of the same project."""
        if self.experiment == earlier.experiment:  # a path alone may be used for another project
            return self.overlaps(earlier)
        same_task = self.label == earlier.label and self.shares_a_class(earlier)
        if self.shares_data(earlier):
            # A copy that learns something else from the same data is a project of its own.
            return same_task or earlier.has_moved()
        return same_task and self.saved == earlier.saved and earlier.has_moved()

    def overlaps(self, other: "Claim") -> bool:
        """Return whether the two claims have a class or data in common."""
        return self.shares_a_class(other) or self.shares_data(other)

    def shares_a_class(self, other: "Claim") -> bool:
        """Return whether the two claims have a class in common."""
        return not set(self.classes).isdisjoint(other.classes)

    def shares_data(self, other: "Claim") -> bool:
        """Return whether the two claims have a whole dataset, or enough samples, in common."""
        if not set(self.contents).isdisjoint(other.contents):
            return True
        # Two sketches can be compared only over the range of digests that both cover.
        sketches = self.samples, other.samples
        limit = min((kept[-1] for kept in sketches if len(kept) == SKETCH_SIZE), default="g")
        one, two = ({digest for digest in kept if digest <= limit} for kept in sketches)
        return len(one & two) >= max(1, MIN_SHARED_FRACTION * min(len(one), len(two)))

    def is_reachable(self) -> bool:
        """Return whether the experiment file is on S3 or this host, so that we can look for it."""
        return is_remote(self.experiment) or self.host == socket.gethostname()

    def has_moved(self) -> bool:
        """Return whether the experiment file is known to be no longer where it was."""
        with suppress(StorageError):  # we may have no access to another user's folder or bucket
            return self.is_reachable() and files.entry(self.experiment) is None
        return False


def sketch(sample_digests: Iterable[str]) -> list[str]:
    """Return the smallest digests, a sample that any two corpora draw alike (bottom-k MinHash)."""
    return nsmallest(SKETCH_SIZE, {digest[:16] for digest in sample_digests})


class Claims:
    """The claims on one name in a store."""

    def __init__(self, store: Store, name: str) -> None:
        self._folder = f"{store.url}/claims/{digests.of_json(name)[:32]}"
        self._name = name

    def read(self) -> list[Claim]:
        """Return every intact claim on the name."""
        urls = [f"{self._folder}/{n}" for n in files.names_in(self._folder) if n.endswith(".json")]
        stored = filter(None, for_each(documents.read, urls, at=self._folder))
        return [Claim(**document["claim"]) for document in stored]

    def project(self) -> str:
        """Return a short id of the project, which differs from store to store."""
        first = documents.read(f"{self._folder}/{FIRST}")
        return (first["id"] if first else digests.of_json(self._folder))[:8]

    def add_first(self, claim: Claim) -> bool:
        """Claim an unclaimed name. Return False if another run claimed it first."""
        try:
            return files.create(f"{self._folder}/{FIRST}", self._sealed(claim))
        except CannotPublishError:  # such a store keeps no versions that could be mixed up
            return True

    def add(self, claim: Claim) -> None:
        """Add a claim to those on the name."""
        # Without the host, which is new for each run in a container.
        name = digests.of_json(asdict(claim) | {"host": None})[:32]
        files.write(f"{self._folder}/{name}.json", self._sealed(claim), flush=True)

    def _sealed(self, claim: Claim) -> bytes:
        return documents.seal({"name": self._name, "id": uuid.uuid4().hex, "claim": asdict(claim)})
