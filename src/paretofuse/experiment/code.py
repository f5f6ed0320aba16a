"""The identity of the code behind a stage, worked out without importing it."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from paretofuse.installed import library_version, parse_source
from paretofuse.store import digests

# Libraries whose version can change a number. Upgrading any other keeps the cache.
NUMERIC_LIBRARIES = {
    "av": "av",
    "cv2": "opencv-python-headless",
    "numpy": "numpy",
    "opensmile": "opensmile",
    "pandas": "pandas",
    "pymoo": "pymoo",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
}


class Code(NamedTuple):
    digest: str
    versions: dict[str, str]
    addresses: tuple[str, ...]
    libraries: tuple[str, ...]

    def here(self) -> "Code":
        """What the same addresses stand for in this process."""
        return identify(self.addresses, self.libraries)


@cache
def identify(addresses: tuple[str, ...], libraries: tuple[str, ...] = ()) -> Code:
    """Covers the modules of these "module:name" addresses and all they import in their package."""
    waiting = [address.partition(":")[0] for address in addresses]
    packages = {"paretofuse", *(module.partition(".")[0] for module in waiting)}
    sources, distributions = {}, set(libraries)
    while waiting:
        module = waiting.pop()
        package = module.partition(".")[0]
        if package in NUMERIC_LIBRARIES:
            distributions.add(NUMERIC_LIBRARIES[package])
        elif package in packages and module not in sources and (source := _source(module)):
            sources[module] = source.digest
            waiting += source.imports
    versions = {name: library_version(name) for name in sorted(distributions)}
    return Code(digests.of_json(sources), versions, addresses, libraries)


@cache
def package_digest() -> str:
    """Of all of paretofuse's source."""
    folders = [find_spec(f"paretofuse{part}") for part in ("", ".flows", ".tasks")]
    roots = [Path(spec.origin).parent for spec in folders if spec and spec.origin]
    sources = {path.read_text(encoding="utf-8") for root in roots for path in root.rglob("*.py")}
    return digests.of_json(sorted(sources))


class _Source(NamedTuple):
    digest: str
    imports: list[str]


@cache
def _source(module: str) -> _Source | None:
    """None for a name that is no module, such as a function imported from one."""
    package, *inner = module.split(".")
    spec = find_spec(package)
    if spec is None:
        return None
    paths = [Path(spec.origin)] if spec.origin and not inner else []
    for folder in spec.submodule_search_locations or ():
        paths += [Path(folder, *inner).with_suffix(".py"), Path(folder, *inner, "__init__.py")]
    for path in paths:
        # The second test is for file systems that would take the class Frames for frames.py.
        if path.is_file() and path in path.parent.iterdir():
            text = path.read_text(encoding="utf-8")
            parent = module if path.stem == "__init__" else module.rpartition(".")[0]
            return _Source(digests.of_bytes(text.encode()), list(_imports(text, parent)))
    return None


def _imports(text: str, parent: str) -> Iterator[str]:
    for node in ast.walk(parse_source(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), parent)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)
