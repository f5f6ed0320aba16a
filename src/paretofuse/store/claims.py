"""Which project an experiment's name belongs to, so that no two share versions unknowingly.

A project has no id that its user must keep. Each run leaves a claim that says where its experiment
file lay and what it learned from, and a later run must resemble one of the claims on its name. So a
project can move, grow and change step by step, while an unrelated one resembles none.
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
LEAST_SHARED = 0.25  # of the smaller corpus; unrelated ones may share a silent clip or an empty row
FIRST = "first.json"


@dataclass(frozen=True)
class Claim:
    experiment: str  # the file's URL
    host: str
    saved: float  # when the file was last changed, which moving it preserves
    label: str  # the column
    classes: list[str]
    contents: list[str]  # the keys of the datasets, and the digests of the tables
    samples: list[str]  # a `sketch` of the samples' content

    def continues(self, earlier: "Claim") -> bool:
        """Whether this is a later state of the same project."""
        if self.experiment == earlier.experiment:  # a path alone may be used for another project
            return self.has_anything_of(earlier)
        same_task = self.label == earlier.label and self.shares_a_class(earlier)
        if self.shares_data(earlier):
            # A copy that learns something else from the same data is a project of its own.
            return same_task or earlier.has_moved()
        return same_task and self.saved == earlier.saved and earlier.has_moved()

    def has_anything_of(self, other: "Claim") -> bool:
        return self.shares_a_class(other) or self.shares_data(other)

    def shares_a_class(self, other: "Claim") -> bool:
        return not set(self.classes).isdisjoint(other.classes)

    def shares_data(self, other: "Claim") -> bool:
        if not set(self.contents).isdisjoint(other.contents):
            return True
        # Two sketches can be compared only over the range of digests that both cover.
        sketches = self.samples, other.samples
        limit = min((each[-1] for each in sketches if len(each) == SKETCH_SIZE), default="g")
        one, two = ({digest for digest in each if digest <= limit} for each in sketches)
        return len(one & two) >= max(1, LEAST_SHARED * min(len(one), len(two)))

    def is_in_sight(self) -> bool:
        """Whether the URL means here what it meant to the run that made the claim."""
        return is_remote(self.experiment) or self.host == socket.gethostname()

    def has_moved(self) -> bool:
        with suppress(StorageError):  # somebody else's folder or bucket may be closed to us
            return self.is_in_sight() and files.entry(self.experiment) is None
        return False


def sketch(sample_digests: Iterable[str]) -> list[str]:
    """The smallest digests: a random sample that two corpora draw alike (bottom-k MinHash)."""
    return nsmallest(SKETCH_SIZE, {digest[:16] for digest in sample_digests})


class Claims:
    """The claims on one name in a store."""

    def __init__(self, store: Store, name: str) -> None:
        self._folder = f"{store.url}/claims/{digests.of_json(name)[:32]}"
        self._name = name

    def read(self) -> list[Claim]:
        urls = [f"{self._folder}/{n}" for n in files.names_in(self._folder) if n.endswith(".json")]
        found = filter(None, for_each(documents.read, urls, at=self._folder))
        return [Claim(**document["claim"]) for document in found]

    def project(self) -> str:
        """A short id of the project, which differs from store to store."""
        first = documents.read(f"{self._folder}/{FIRST}")
        return (first["id"] if first else digests.of_json(self._folder))[:8]

    def add_first(self, claim: Claim) -> bool:
        """False if another run has been quicker."""
        try:
            return files.create(f"{self._folder}/{FIRST}", self._sealed(claim))
        except CannotPublishError:  # such a store keeps no versions that could be mixed up
            return True

    def add(self, claim: Claim) -> None:
        # Without the host, which is new for each run in a container.
        name = digests.of_json(asdict(claim) | {"host": None})[:32]
        files.write(f"{self._folder}/{name}.json", self._sealed(claim), flush=True)

    def _sealed(self, claim: Claim) -> bytes:
        return documents.seal({"name": self._name, "id": uuid.uuid4().hex, "claim": asdict(claim)})
