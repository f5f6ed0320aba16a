"""The registry of names, each with numbered versions and movable aliases.

A name's history is a log of small files, each made by a write that fails if the file exists. A
reader therefore sees a change whole or not at all, and of two writers exactly one makes the next
entry.
"""

import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from paretofuse.errors import (
    CannotPublishError,
    ConflictError,
    InputError,
    StorageError,
    format_list,
    refuse_credentials,
    suggest,
)
from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store, read_verified
from paretofuse.store.documents import Document
from paretofuse.store.files import for_each

LATEST, PRODUCTION = "latest", "production"
PRIVATE = "private/"  # such a file lies outside the version's folder, which people copy and share
MAX_COMMIT_ATTEMPTS = 100
_ENTRY, _FOLDER = re.compile(r"\d{8}\.json"), re.compile(r"[a-z0-9-]*-[0-9a-f]{16}")


def file_url(folder: str, file: str) -> str:
    """Return where a file of the version with this folder is stored."""
    if not file.startswith(PRIVATE):
        return f"{folder}/{file}"
    name, _, writer = folder.rpartition("/")
    return f"{name}/{PRIVATE}{writer}/{file.removeprefix(PRIVATE)}"


@dataclass(frozen=True)
class Version:
    """A published model or dataset, with its own copy of its files, independent of the cache.

    Attributes
    ----------
    identity : a digest of what was published. Publishing it again makes no new version.
    files : each file's digest, by name.
    about : the publisher's metadata.
    """

    name: str
    number: int
    created: str
    identity: str
    folder: str
    files: dict[str, str]
    size: int
    about: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    def read(self, file: str) -> bytes:
        """Return one of the version's files, verified against its digest."""
        data = read_verified(url := file_url(self.folder, file), self.files[file])
        if data is None:
            raise StorageError(
                f"{self} is damaged: {url} is gone or does not match its digest. "
                "`paretofuse artifacts verify --mend` restores it if the cache still has it."
            )
        return data


@dataclass
class History:
    """The versions and aliases of one name, rebuilt by replaying its log."""

    name: str
    folder: str
    length: int = 0  # the number of the log's last entry
    last_number: int = 0
    versions: dict[int, Version] = field(default_factory=dict)
    alias_trails: dict[str, list[int]] = field(default_factory=dict)  # by alias, the oldest first
    rolled_back: set[int] = field(default_factory=set)

    def apply(self, change: Document) -> None:
        """Update the history with one entry of the log."""
        number = change.get("number", 0)
        match change["action"]:
            case "publish":
                folder = f"{self.folder}/{change['writer']}"
                described = {key: change[key] for key in ("identity", "files", "size", "about")}
                self.versions[number] = Version(
                    self.name, number, change["created"], folder=folder, **described
                )
                self.last_number = number
                self.alias_trails.setdefault(LATEST, []).append(number)
            case "move":
                self.alias_trails.setdefault(change["alias"], []).append(number)
            case "roll back":
                trail = self.alias_trails[change["alias"]]
                self.rolled_back.add(trail.pop())
                while trail and trail[-1] != number:
                    trail.pop()
            case "retire":
                for retired in change["numbers"]:
                    self.versions.pop(retired, None)

    def at(self, alias: str) -> Version | None:
        """Return the version that an alias points at, if any."""
        trail = self.alias_trails.get(alias)
        return self.versions.get(trail[-1]) if trail else None

    def before(self, alias: str) -> Version | None:
        """Return the version to which a rollback would move an alias, if any."""
        *earlier, now = self.alias_trails.get(alias) or [0]
        kept = [number for number in earlier if number in self.versions and number != now]
        return self.versions[kept[-1]] if kept else None

    def aliases(self, version: Version) -> list[str]:
        """Return the aliases that point at a version."""
        return sorted(alias for alias in self.alias_trails if self.at(alias) is version)

    def find(self, tag: str) -> Version:
        """Return a version by its number or an alias, or raise `InputError`."""
        version = self.versions.get(int(tag)) if tag.isdecimal() else self.at(tag)
        if version is None:
            tags = [*sorted(self.alias_trails), *sorted(self.versions, reverse=True)]
            raise InputError(
                f"{self.name} has no version {tag!r}. It has {format_list(tags, most=8)}."
            )
        return version


ChangeMaker = Callable[[History], Document | None]


class Registry:
    """The names in a store, and the operations that change them."""

    def __init__(self, store: Store) -> None:
        self.store, self.url = store, f"{store.url}/names"
        self._probed = False

    def histories(self) -> list[History]:
        """Return the history of every name, in alphabetical order."""
        folders = filter(_FOLDER.fullmatch, files.names_in(self.url))
        histories = [self._read(History("", f"{self.url}/{folder}")) for folder in folders]
        return sorted(
            (history for history in histories if history.length), key=lambda history: history.name
        )

    def history(self, name: str) -> History:
        """Return the history of a full name, which is empty if nothing was published under it."""
        # The words make the folder readable, and the digest keeps similar names apart.
        words = re.sub(r"[^a-z0-9]+", "-", name.lower())[-60:]
        return self._read(History(name, f"{self.url}/{words}-{digests.of_json(name)[:16]}"))

    def lookup(self, name: str) -> History:
        """Return the history of a name that the user gave. An experiment's name means its model."""
        for full in f"{name}/model", name:
            if (history := self.history(full)).length:
                return history
        names = [history.name.removesuffix("/model") for history in self.histories()]
        advice = suggest(name, names) if names else "It has no names yet: check --store."
        raise InputError(f"Nothing in {self.store.url} is called {name!r}. {advice}")

    def resolve(self, reference: str) -> Version:
        """Return the version meant by NAME@3 or NAME@production, or by NAME for the latest."""
        refuse_credentials(reference)  # first, since splitting at @ would disguise a password
        name, at, tag = reference.rpartition("@")
        return self.lookup(name).find(tag) if at else self.lookup(tag).find(LATEST)

    def publish(
        self, name: str, identity: str, contents: Callable[[], Mapping[str, bytes]], **about: Any
    ) -> tuple[Version, bool]:
        """Make the version with this identity the latest, and return it and whether it is new.

        `contents` gives the files by name, and is called only for a new version.
        """
        writer, copied = uuid.uuid4().hex, dict[str, Any]()

        def equal(history: History) -> Version | None:
            return next((v for v in history.versions.values() if v.identity == identity), None)

        def decide(history: History) -> Document | None:
            if known := equal(history):
                move = {"action": "move", "alias": LATEST, "number": known.number}
                return None if history.at(LATEST) is known else move
            if not copied:
                self._require_conditional_writes()
                copied.update(_copy(contents(), f"{history.folder}/{writer}"))
            change = {"action": "publish", "number": history.last_number + 1}
            return change | {"identity": identity, **copied, "about": about}

        version = equal(self._commit(name, decide, writer))
        assert version
        return version, version.folder.endswith(writer)

    def move(self, alias: str, to: Version, expected: Version | None, why: str = "") -> None:
        """Point an alias at a version, provided that it still points where the caller saw it."""
        if alias == LATEST or not re.fullmatch(r"[a-z][a-z0-9_-]*", alias):
            raise InputError(
                f"{alias!r} cannot be an alias. Use a word in lower case, other than {LATEST}."
            )
        change = {"action": "move", "alias": alias, "number": to.number, "why": why}
        self._swap(change, to, expected)

    def roll_back(self, history: History, alias: str) -> Version:
        """Point an alias at the version that it had before, and return that version."""
        now, before = history.find(alias), history.before(alias)
        if before is None or alias == LATEST or alias.isdecimal():
            raise InputError(
                f"{history.name}@{alias} has no earlier version to go back to. Promote one instead."
            )
        self._swap({"action": "roll back", "alias": alias, "number": before.number}, before, now)
        return before

    def retire(self, name: str, choose: Callable[[History], list[Version]]) -> History:
        """Remove versions from a history. `choose` is called again if it changes meanwhile."""

        def decide(history: History) -> Document | None:
            numbers = [version.number for version in choose(history)]
            return {"action": "retire", "numbers": numbers} if numbers else None

        return self._commit(name, decide)

    def _swap(self, change: Document, to: Version, expected: Version | None) -> None:
        """Commit a move of an alias, provided that it still points at `expected`."""

        def decide(history: History) -> Document | None:
            if (now := history.at(change["alias"])) != expected:
                raise ConflictError(
                    f"Somebody else has just pointed {change['alias']} at {now}. "
                    "Look at that version, then try again."
                )
            return None if history.find(str(to.number)) is now else change

        self._commit(to.name, decide)

    def _commit(self, name: str, decide: ChangeMaker, writer: str | None = None) -> History:
        """Append the change that `decide` returns, if any. Retry when another writer is first."""
        writer = writer or uuid.uuid4().hex
        for _ in range(MAX_COMMIT_ATTEMPTS):
            history = self.history(name)
            if (change := decide(history)) is None:
                return history
            self._require_conditional_writes()
            url = f"{history.folder}/log/{history.length + 1:08}.json"
            files.create(url, documents.seal({"name": name, "writer": writer, **change}))
            # Read the entry back: `create` also says False for our own write, if it was retried.
            if (entry := documents.read(url)) and entry["writer"] == writer:
                history.apply(entry)
                return history
        raise ConflictError(f"Other writers keep changing {name}. Try again.")

    def _require_conditional_writes(self) -> None:
        """Refuse a server that accepts conditional writes but ignores the condition."""
        probe = f"{self.url}/probe"
        if not self._probed and all(files.create(probe, b"") for _ in range(2)):
            raise CannotPublishError(self.store.url)
        self._probed = True

    def _read(self, history: History) -> History:
        names = list(filter(_ENTRY.fullmatch, files.names_in(f"{history.folder}/log")))
        urls = [f"{history.folder}/log/{name}" for name in names]
        for url, change in zip(urls, for_each(documents.read, urls, at=self.url), strict=True):
            if change is None:
                raise StorageError(
                    f"{url}, in the history of {history.name or 'a name'}, is damaged. "
                    "Restore it from a backup, or delete it to forget that one change."
                )
            history.name, history.length = change["name"], int(url[-13:-5])
            history.apply(change)
        return history


def _copy(contents: Mapping[str, bytes], folder: str) -> Document:
    """Write a version's files and describe them. They are flushed before the log names them."""
    for name, data in contents.items():
        files.write(file_url(folder, name), data, flush=True)
    return {
        "files": {name: digests.of_bytes(data) for name, data in contents.items()},
        "size": sum(map(len, contents.values())),
    }
