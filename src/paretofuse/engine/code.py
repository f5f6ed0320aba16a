"""The part of a cache key that stands for a stage's code.

It covers the definitions that the stage's function can reach, and the versions of the numeric
libraries that those use. A plug-in's modules count whole, since we cannot know how it finds names.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from paretofuse.engine.definitions import ON_IMPORT, Definition, find_module
from paretofuse.installed import library_version
from paretofuse.store import digests

# By import name, the distributions whose version can change a number.
NUMERIC_LIBRARIES = {
    "av": ["av"],
    "cv2": ["opencv-python-headless"],
    "opensmile": ["opensmile"],
    "pandas": ["pandas"],
    "pymoo": ["pymoo", "scipy"],
    "scipy": ["scipy"],
    "sklearn": ["scikit-learn", "scipy"],
    "torch": ["torch"],
}
# These report problems, look up components and move bytes. None of them can change a result.
NEUTRAL_MODULES = ("paretofuse.errors.", "paretofuse.components.", "paretofuse.store.")


class Code(NamedTuple):
    """The digest of some functions' code, with what is needed to work it out again elsewhere."""

    digest: str
    versions: dict[str, str]
    addresses: tuple[str, ...]
    libraries: tuple[str, ...]

    def here(self) -> "Code":
        """Return what the same addresses stand for in this process."""
        return identify(self.addresses, self.libraries)


@cache
def identify(addresses: tuple[str, ...], libraries: tuple[str, ...] = ()) -> Code:
    """Return the code behind these "module:name" addresses, which also depends on `libraries`."""
    definitions, distributions = reachable(addresses)
    versions = {name: library_version(name) for name in sorted({*distributions, *libraries})}
    return Code(digests.of_json(definitions), versions, addresses, libraries)


def reachable(addresses: tuple[str, ...]) -> tuple[dict[str, str], set[str]]:
    """Return the digest of each definition that these can reach, and the numeric libraries."""
    waiting = [address.replace(":", ".") for address in addresses]
    packages = {"paretofuse", *(name.partition(".")[0] for name in waiting)}
    seen, definitions, distributions = set(waiting), {}, {"numpy"}
    while waiting:
        dotted = waiting.pop()
        package = dotted.partition(".")[0]
        distributions.update(NUMERIC_LIBRARIES.get(package, ()))
        if package in packages and not f"{dotted}.".startswith(NEUTRAL_MODULES):
            for address, definition in _look_up(dotted):
                definitions[address] = definition.digest
                waiting += definition.uses - seen
                seen |= definition.uses
    return definitions, distributions


@cache
def _look_up(dotted: str) -> list[tuple[str, Definition]]:
    """Return the definitions that a dotted name stands for, with their addresses."""
    parts = dotted.split(".")
    prefixes = (find_module(".".join(parts[:length])) for length in range(len(parts), 0, -1))
    if not (module := next(filter(None, prefixes), None)):
        return []
    package, path = parts[0], parts[module.name.count(".") + 1 :]
    if package == "paretofuse" and path and path[0] != "*":
        name, *attributes = path
        found = {name: module.definition(name, attributes), ON_IMPORT: module.definition(ON_IMPORT)}
    else:
        found = {name: module.definition(name) for name in module.names}
    return [(f"{module.name}:{name}", each) for name, each in found.items() if name in module.names]


@cache
def package_digest() -> str:
    """Return the digest of all our source, which a driver and its workers must share."""
    folders = [find_spec(f"paretofuse{part}") for part in ("", ".flows", ".tasks")]
    roots = [Path(spec.origin).parent for spec in folders if spec and spec.origin]
    sources = {path.read_text(encoding="utf-8") for root in roots for path in root.rglob("*.py")}
    return digests.of_json(sorted(sources))
