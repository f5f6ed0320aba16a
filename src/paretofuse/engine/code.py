"""The part of a cache key that stands for a stage's code, worked out without importing it.

It covers the top-level definitions that the stage's function can reach, and the versions of the
numeric libraries that those use. A definition is reduced to what it computes: comments, layout,
docstrings, type annotations and messages for the user are left out. A plug-in's modules count
whole, since we cannot know how it finds names.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from paretofuse.installed import library_version, parse_source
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
ON_IMPORT = "<on import>"  # the name of all top-level statements that define nothing
_SENTENCE = re.compile(r"\S+ \S+ .*[.?]\s*(\{\}\s*)?", re.DOTALL)
_ANNOTATIONS = ("annotation", "returns")
_IGNORED_FIELDS = ("ctx", "kind", "type_comment")


class Definition(NamedTuple):
    """One top-level function, class or constant, reduced to what it computes."""

    digest: str
    uses: frozenset[str]  # the dotted names that it mentions, such as "numpy.linalg.solve"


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


class Module:
    """One source file's definitions by name. A name that it imports is a definition too."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self._package = name if path.stem == "__init__" else name.rpartition(".")[0]
        self._statements: dict[str, list[ast.stmt]] = defaultdict(list)
        self._imports: dict[str, list[str]] = defaultdict(list)
        self._definitions: dict[str, Definition] = {}
        for statement in parse_source(path.read_text(encoding="utf-8")).body:
            self._add(statement)
        self.names = frozenset({*self._statements, *self._imports})

    def definition(self, name: str, attributes: Sequence[str] = ()) -> Definition:
        """Return a name's definition. For an imported module, `attributes` is the part in use."""
        if name not in self._definitions:
            reader = _Reader(self)
            form = [self._imports.get(name), reader.form(self._statements.get(name, []))]
            self._definitions[name] = Definition(digests.of_json(form), frozenset(reader.uses))
        digest, uses = self._definitions[name]
        imported = {
            target if target.startswith(f"{name}.") else ".".join([target, *attributes[:1]])
            for target in self._imports.get(name, ())
        }
        return Definition(digest, uses | imported)

    def imported_names(self, statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
        """Yield each name that an import binds, with the dotted name that it stands for."""
        prefix = ""
        if isinstance(statement, ast.ImportFrom):
            origin = "." * statement.level + (statement.module or "")
            prefix = f"{resolve_name(origin, self._package)}."
        for alias in statement.names:
            yield alias.asname or alias.name.partition(".")[0], prefix + alias.name

    def _add(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom():
                for name, target in self.imported_names(statement):
                    self._imports[name].append(target)
            case ast.If(test=ast.Name(id="TYPE_CHECKING"), body=body):
                for each in body:
                    self._add(each)
            case ast.Assign(value=value) | ast.AnnAssign(value=value) if _is_catalog(value):
                pass  # a stage's key names the one component that it uses
            case _ if not _is_docstring(statement):
                for name in _defined_names(statement) or [ON_IMPORT]:
                    self._statements[name].append(statement)


@cache
def find_module(name: str) -> Module | None:
    """Parse the module of this name. Return None if no Python source file has that name."""
    package, *inner = name.split(".")
    if (spec := find_spec(package)) is None:
        return None
    paths = [Path(spec.origin)] if spec.origin and not inner else []
    for folder in spec.submodule_search_locations or ():
        paths += [Path(folder, *inner).with_suffix(".py"), Path(folder, *inner, "__init__.py")]
    for path in paths:
        # The last test is for file systems that would take the class Frames for frames.py.
        if path.suffix == ".py" and path.is_file() and path in path.parent.iterdir():
            return Module(name, path)
    return None


class _Reader:
    """Turns syntax trees into nested lists, which are the same in every version of Python."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.uses: set[str] = set()
        # In a plug-in a sentence may be data, such as a prompt for a text encoder.
        self._skips_sentences = module.name.partition(".")[0] == "paretofuse"

    def form(self, node: Any) -> Any:
        """Return a node's nested lists, and add the names that it mentions to `uses`."""
        match node:
            case list():
                return [self.form(item) for item in node if not _is_docstring(item)]
            case ast.Raise(exc=ast.Call(func=error)):
                return ["Raise", self.form(error)]
            case ast.Constant() | ast.JoinedStr() if self._skips_sentences and _is_sentence(node):
                return "message"
            case ast.Name() | ast.Attribute() if dotted := _dotted(node):
                self._note(dotted)
                return dotted
            case ast.Import() | ast.ImportFrom():
                bound = list(self._module.imported_names(node))
                self.uses.update(target for _, target in bound)
                return bound
            case ast.AST():
                return [type(node).__name__, *self._fields(node)]
        return repr(node)

    def _fields(self, node: ast.AST) -> Iterator[tuple[str, Any]]:
        for field, value in ast.iter_fields(node):
            if field in _ANNOTATIONS:
                self._note_types(value)
            elif field not in _IGNORED_FIELDS and value is not None and value != []:
                yield field, self.form(value)

    def _note_types(self, annotation: ast.expr | None) -> None:
        """Count an annotation's classes as used, since a function can call any of their methods."""
        for word in re.findall(r"[^\W\d][\w.]*", ast.unparse(annotation)) if annotation else ():
            self._note(word)

    def _note(self, dotted: str) -> None:
        if dotted.partition(".")[0] in self._module.names:
            self.uses.add(f"{self._module.name}.{dotted}")


def _defined_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=items)]):
            return [item.id for item in items if isinstance(item, ast.Name)]
    return []


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _is_catalog(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and _dotted(value.func) == "Catalog"


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_sentence(node: ast.Constant | ast.JoinedStr) -> bool:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
    return bool(_SENTENCE.fullmatch(text))
