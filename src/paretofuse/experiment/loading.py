"""Reading an experiment file, and changing its keys."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from paretofuse.components import Settings
from paretofuse.corpus.formats import decode, read_table_bytes
from paretofuse.errors import ContentError, InputError
from paretofuse.experiment.schema import Experiment
from paretofuse.store import files

Document = dict[str, Any]
S = TypeVar("S", bound=Settings)

BACKSLASHES = r"A backslash in double quotes is an escape. Write paths as 'C:\clips' or with /."
SLIPS = {
    r"[\u2018-\u201f«»]": 'That line has curly quotes. Type straight ones (") in a text editor.',
    r"[\xa0\u2007\u202f\u200b\ufeff]": "That line has a no-break or hidden space. Retype it.",
    r"\\": BACKSLASHES,
}


def read_toml(url: str, what: str) -> Document:
    """Read a TOML file, and explain the usual typing mistakes. `what` names it in messages."""
    try:
        text = decode(read_table_bytes(url, what))
        document = tomllib.loads(text)
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{url} is not valid TOML: {error}. {_likely_cause(text, error)}"
        ) from None
    for key, value in _texts(document):
        if re.search(r"[\b\t\n\f\r]", value):  # "data\train.csv" is valid, and holds a tab
            raise InputError(f"{url}: {key} is read as {value!r}. {BACKSLASHES}")
    return document


def _likely_cause(text: str, error: Exception) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    causes = (advice for pattern, advice in SLIPS.items() if re.search(pattern, line))
    return next(causes, 'Each line is a [table] or key = value, with text in "quotes".')


def _texts(node: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, str):
        yield key.removeprefix("."), node
    elif isinstance(node, dict):
        for name, item in node.items():
            yield from _texts(item, f"{key}.{name}")
    elif isinstance(node, list):
        for item in node:
            yield from _texts(item, key)


def read_document(url: str, overrides: Iterable[str] = ()) -> Document:
    """Read an experiment file's tables and apply each KEY=VALUE override, without validating."""
    document = read_toml(url, "experiment file")
    document.setdefault("name", files.file_name(url).removesuffix(".toml"))
    return apply_overrides(document, overrides)


def apply_overrides(document: Document, overrides: Iterable[str]) -> Document:
    """Return a copy of the document with each KEY=VALUE set in turn."""
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write KEY=VALUE, such as search.generations=10.")
        if "\n" in key.strip() or (parsed := _parse_value(value)) is None:
            raise InputError(
                f"--set {override!r}: it holds more than one setting or line. "
                "Give each KEY=VALUE a --set of its own."
            )
        document = with_key(document, split_key(key), parsed)
    return document


def validate(document: Document, source: str) -> Experiment:
    """Return the experiment that a document describes. `source` names it in messages."""
    return parse(Experiment, document, source)


def parse(schema: type[S], table: Any, source: str, within: Sequence[str] = ()) -> S:
    """Validate a table, and raise one InputError that names every wrong key.

    `within` is the table's own key in the file.
    """
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        found = [(_dotted([*within, *each["loc"]]), each["msg"]) for each in error.errors()]
        raise InputError(*(": ".join(filter(None, [source, *each])) for each in found)) from None


def split_key(dotted: str) -> list[str]:
    """Split a dotted key into its parts, as TOML would."""
    try:
        node = tomllib.loads(f"{dotted} = 0")
    except tomllib.TOMLDecodeError:
        return dotted.strip().split(".")  # TOML would want quotes round a name such as Ärger
    parts = []
    while isinstance(node, dict) and node:
        name, node = next(iter(node.items()))
        parts.append(name)
    return parts or [dotted]


def with_key(document: Document, path: Sequence[str], value: Any) -> Document:
    """Return a copy of the document with one key set. Tables off the path are shared."""
    name, *rest = path
    if not rest:
        return {**document, name: value}
    table = document.get(name, {})
    if not isinstance(table, dict):
        raise InputError(f"{name} is a single value, so it has no key {rest[0]!r}. Set {name}.")
    return {**document, name: with_key(table, rest, value)}


def _parse_value(text: str) -> Any:
    """Read a TOML value or a bare word. Return None if more follows on another line."""
    try:
        parsed = tomllib.loads(f"value = {text.strip()}")
    except tomllib.TOMLDecodeError:
        return text.strip() if len(text.strip().splitlines()) <= 1 else None  # a bare word
    return parsed["value"] if len(parsed) == 1 else None


def _dotted(location: Sequence[int | str]) -> str:
    return ".".join(part for part in location if isinstance(part, str) and part != "[key]")
