"""Names, with numbered versions and movable aliases.

A name is a log of small files, each made by a write that fails if the file exists. So a reader sees
a change whole or not at all, and of two writers exactly one makes the next entry.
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
    refuse_credentials,
    some,
    suggest,
)
from paretofuse.store import digests, documents, files
from paretofuse.store.artifacts import Store, verified
from paretofuse.store.documents import Document
from paretofuse.store.files import for_each

LATEST, PRODUCTION = "latest", "production"
PRIVATE = "private/"  # such a file lies outside the version's folder, which people copy and share


def file_url(folder: str, file: str) -> str:
    """Where a file of the version with this folder is stored."""
    if not file.startswith(PRIVATE):
        return f"{folder}/{file}"
    name, _, writer = folder.rpartition("/")
    return f"{name}/{PRIVATE}{writer}/{file.removeprefix(PRIVATE)}"


@dataclass(frozen=True)
class Version:
    """It has its own copy of its files, so nothing that happens to the cache can touch it."""

    name: str
    number: int
    created: str
    identity: str  # publishing an equal one again makes no new version
    folder: str
    files: dict[str, str]  # their digests by name
    size: int
    about: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    def read(self, file: str) -> bytes:
        data = verified(url := file_url(self.folder, file), self.files[file])
        if data is None:
            raise StorageError(
                f"{self} is damaged: {url} is gone or does not match its digest. "
                "`paretofuse artifacts verify --mend` restores it if the cache still has it."
            )
        return data


@dataclass
class History:
    name: str
    folder: str
    length: int = 0  # the number of the log's last entry
    last_number: int = 0
    versions: dict[int, Version] = field(default_factory=dict)
    trails: dict[str, list[int]] = field(default_factory=dict)  # by alias, the oldest first
    rolled_back: set[int] = field(default_factory=set)

    def apply(self, change: Document) -> None:
        number = change.get("number", 0)
        match change["action"]:
            case "publish":
                folder = f"{self.folder}/{change['writer']}"
                described = {key: change[key] for key in ("identity", "files", "size", "about")}
                self.versions[number] = Version(
                    self.name, number, change["created"], folder=folder, **described
                )
                self.last_number = number
                self.trails.setdefault(LATEST, []).append(number)
            case "move":
                self.trails.setdefault(change["alias"], []).append(number)
            case "roll back":
                trail = self.trails[change["alias"]]
                self.rolled_back.add(trail.pop())
                while trail and trail[-1] != number:
                    trail.pop()
            case "retire":
                for each in change["numbers"]:
                    self.versions.pop(each, None)

    def at(self, alias: str) -> Version | None:
        trail = self.trails.get(alias)
        return self.versions.get(trail[-1]) if trail else None

    def before(self, alias: str) -> Version | None:
        """Where a roll-back would take this alias."""
        *earlier, now = self.trails.get(alias) or [0]
        return next(
            (self.versions[n] for n in earlier[::-1] if n in self.versions.keys() - {now}), None
        )

    def aliases(self, version: Version) -> list[str]:
        return sorted(alias for alias in self.trails if self.at(alias) is version)

    def find(self, tag: str) -> Version:
        """A version by its number or an alias."""
        version = self.versions.get(int(tag)) if tag.isdecimal() else self.at(tag)
        if version is None:
            tags = [*sorted(self.trails), *sorted(self.versions, reverse=True)]
            raise InputError(f"{self.name} has no version {tag!r}. It has {some(tags, most=8)}.")
        return version


MOST_TRIES = 100
_ENTRY, _FOLDER = re.compile(r"\d{8}\.json"), re.compile(r"[a-z0-9-]*-[0-9a-f]{16}")


class Registry:
    def __init__(self, store: Store) -> None:
        self.store, self.url = store, f"{store.url}/names"
        self._probed = False

    def histories(self) -> list[History]:
        folders = filter(_FOLDER.fullmatch, files.names_in(self.url))
        found = [self._read(History("", f"{self.url}/{folder}")) for folder in folders]
        return sorted((each for each in found if each.length), key=lambda each: each.name)

    def history(self, name: str) -> History:
        # The digest keeps apart names that a file system would not; the words are for people.
        words = re.sub(r"[^a-z0-9]+", "-", name.lower())[-60:]
        return self._read(History(name, f"{self.url}/{words}-{digests.of_json(name)[:16]}"))

    def lookup(self, name: str) -> History:
        """A name that the user gave. An experiment's stands for its model."""
        for full in f"{name}/model", name:
            if (history := self.history(full)).length:
                return history
        names = [history.name.removesuffix("/model") for history in self.histories()]
        way_out = suggest(name, names) if names else "It has no names yet: check --store."
        raise InputError(f"Nothing in {self.store.url} is called {name!r}. {way_out}")

    def resolve(self, reference: str) -> Version:
        """NAME@3, NAME@production, or NAME for the latest."""
        refuse_credentials(reference)  # cut at its @, a secret would no longer be recognised
        name, at, tag = reference.rpartition("@")
        return self.lookup(name).find(tag) if at else self.lookup(tag).find(LATEST)

    def publish(
        self, name: str, identity: str, contents: Callable[[], Mapping[str, bytes]], **about: Any
    ) -> tuple[Version, bool]:
        """The version with this identity, now the latest, and whether it is new."""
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
        """Point an alias at the version that it had before."""
        now, before = history.find(alias), history.before(alias)
        if before is None or alias == LATEST or alias.isdecimal():
            raise InputError(
                f"{history.name}@{alias} has no earlier version to go back to. Promote one instead."
            )
        self._swap({"action": "roll back", "alias": alias, "number": before.number}, before, now)
        return before

    def retire(self, name: str, choose: Callable[[History], list[Version]]) -> History:
        """Forget versions. `choose` is asked again if the name changes meanwhile."""

        def decide(history: History) -> Document | None:
            numbers = [version.number for version in choose(history)]
            return {"action": "retire", "numbers": numbers} if numbers else None

        return self._commit(name, decide, uuid.uuid4().hex)

    def _swap(self, change: Document, to: Version, expected: Version | None) -> None:
        def decide(history: History) -> Document | None:
            if (now := history.at(change["alias"])) != expected:
                raise ConflictError(
                    f"Somebody else has just pointed {change['alias']} at {now}. "
                    "Look at that version, then try again."
                )
            return None if history.find(str(to.number)) is now else change

        self._commit(to.name, decide, uuid.uuid4().hex)

    def _commit(
        self, name: str, decide: Callable[[History], Document | None], writer: str
    ) -> History:
        for _ in range(MOST_TRIES):
            history = self.history(name)
            if (change := decide(history)) is None:
                return history
            self._require_conditional_writes()
            url = f"{history.folder}/log/{history.length + 1:08}.json"
            files.create(url, documents.seal({"name": name, "writer": writer, **change}))
            # A write whose reply was lost is sent again and refused, so the answer proves nothing.
            if (entry := documents.read(url)) and entry["writer"] == writer:
                history.apply(entry)
                return history
        raise ConflictError(f"Other writers keep changing {name}. Try again.")

    def _require_conditional_writes(self) -> None:
        """Some servers accept the condition and ignore it."""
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
    """The files reach the disk first, so that no crash leaves a log entry without them."""
    for name, data in contents.items():
        files.write(file_url(folder, name), data, flush=True)
    return {
        "files": {name: digests.of_bytes(data) for name, data in contents.items()},
        "size": sum(map(len, contents.values())),
    }
