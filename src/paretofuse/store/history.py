"""One name's versions and aliases, as its log of changes leaves them."""

from dataclasses import dataclass, field
from typing import Any

from paretofuse.errors import InputError, StorageError, some
from paretofuse.store.artifacts import verified
from paretofuse.store.documents import Document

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
