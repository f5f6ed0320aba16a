"""JSON Lines, or a JSON array of objects, as comma-separated text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from paretofuse.corpus.limits import TABLE_CELLS, TABLE_COLUMNS, Limit
from paretofuse.errors import ContentError

JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_BETWEEN_OBJECTS = re.compile(r"[\s,]*")


def read_json(text: str, row_limit: Limit) -> str:
    """The header is line 0, so that each row keeps the line on which its object starts."""
    try:
        objects = list(_objects(text))
        if len(objects) == 1 and all(isinstance(each, dict) for each in objects[0][1].values()):
            objects = [(1, {"id": name} | each) for name, each in objects[0][1].items()]
        row_limit.check(len(objects))
        rows = [(line, dict(_cells(each, ""))) for line, each in objects]
    except json.JSONDecodeError as error:
        raise ContentError(
            f"line {error.lineno} is not valid JSON ({error.msg}). Correct it, or copy the file "
            "again if it is cut short."
        ) from None
    except RecursionError:
        raise ContentError("its JSON is nested too deeply. Give it a value a key.") from None
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    TABLE_COLUMNS.check(len(names))
    TABLE_CELLS.check(len(names) * len(rows))
    writer = csv.DictWriter(table := io.StringIO(), names, lineterminator="\n")
    writer.writeheader()
    last = 0
    for line, row in rows:
        table.write("\n" * (line - last - 1))
        writer.writerow(row)
        last = max(line, last + 1)
    return table.getvalue().encode(errors="backslashreplace").decode()  # JSON allows half a pair


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line. Numbers stay as typed, since an id may look like one."""
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats
    )
    text, place = text.rstrip(), 0
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise json.JSONDecodeError("its list is never closed", text, len(text))
        text, place = text[:-1], text.index("[") + 1
    line, counted = 1, 0
    while (gap := _BETWEEN_OBJECTS.match(text, place)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        found, place = decoder.raw_decode(text, gap.end())
        if not isinstance(found, dict):
            raise json.JSONDecodeError("a row must be an object", text, gap.end())
        yield line, found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        twice, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise ContentError(f"one of its objects has the key {twice!r} twice. Keep one.")
    return found


def _cells(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Nested values become the columns audio.path or embedding.0."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, "" if value in (None, "NaN") else " ".join(str(value).splitlines())
