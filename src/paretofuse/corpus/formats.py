"""Every format of table becomes delimited text, so that one reader gives all the same result."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from paretofuse.corpus.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_MEGABYTES, Limit
from paretofuse.corpus.quotes import quoted
from paretofuse.corpus.workbook import read_workbook
from paretofuse.errors import ContentError, InputError
from paretofuse.store import files

WORKBOOK_MARKS, PARQUET_MARK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
_ARFF_START = re.compile(r"(?:\s|%.*\n)*+@relation\s", re.IGNORECASE)
_ARFF_NAME = re.compile(r"""(?im)^[ \t]*@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))""")
_ARFF_QUIRKS = re.compile(r"""(?m)'((?:[^'\\\n]|\\.)*)'|("[^"\n]*")|^%.*|(?<![^,\s])\?(?![^,\s])""")

JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
_BETWEEN_OBJECTS = re.compile(r"[\s,]*")
FORMATS_OF_GUESSED_LENGTH = ("mp3", "aac", "ac3")  # from the bit rate of their first frames


class Sheet(NamedTuple):
    """One table of a file, as delimited text."""

    text: str
    separator: str | None = None  # None where a person or their program chose it
    name: str = ""
    first_line: int = 1  # the number that the text's first line has in the user's file


def table_bytes(file: IO[bytes]) -> bytes:
    """Read an open table, refusing one that is over the size limit."""
    TABLE_MEGABYTES.check(file.seek(0, os.SEEK_END) / 1e6)
    file.seek(0)
    return file.read()


def check_table_size(url: str) -> None:
    """Refuse an oversized table before it is fetched or hashed."""
    try:
        TABLE_MEGABYTES.check(entry.size / 1e6 if (entry := files.entry(url)) else 0)
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None


def read_table_bytes(url: str, what: str) -> bytes:
    """Read the table at a URL, refusing one that is over the size limit."""
    check_table_size(url)
    return files.read_input(url, what)


def is_binary(data: bytes) -> bool:
    """Return whether the data is a workbook or a Parquet file."""
    return data.startswith((*WORKBOOK_MARKS, PARQUET_MARK))


def decode(data: bytes) -> str:
    """Decode UTF-8 or UTF-16. Other encodings are refused, as a wrong guess garbles labels."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ContentError(
            f'line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def read_sheets(data: bytes, row_limit: Limit) -> list[Sheet]:
    """Convert a file to sheets of text. Its content decides the format, not its name."""
    if data.startswith(WORKBOOK_MARKS):
        return [Sheet(text, ",", name) for name, text in read_workbook(data).items()]
    if data.startswith(PARQUET_MARK):
        from paretofuse.corpus.parquet import read_parquet  # slow to import

        return [Sheet(read_parquet(data, row_limit), ",")]
    text = decode(data)
    if JSON_START.match(text):
        return [Sheet(read_json(text, row_limit), ",", first_line=0)]
    row_limit.check(text.count("\n") - 1)
    return [_from_arff(text) if _ARFF_START.match(text) else Sheet(text)]


def _from_arff(text: str) -> Sheet:
    """Convert ARFF to CSV, ignoring its types, since openSMILE declares invalid ones."""
    head, *body = re.split(r"(?im)^[ \t]*@data[ \t]*$", text, maxsplit=1)
    if not body:
        raise ContentError("it is an ARFF file with no @data. Export it again.")
    if re.search(r"(?m)^[ \t]*\{", body[0]):
        raise ContentError("it is a sparse ARFF file. Save it with all its values.")
    header = ",".join(quoted("".join(name)) for name in _ARFF_NAME.findall(head))
    rows = _ARFF_QUIRKS.sub(_as_csv, body[0])
    return Sheet(header + rows, ",", first_line=head.count("\n") + 1)


def _as_csv(quirk: re.Match[str]) -> str:
    """Rewrite ARFF's single quotes as double ones, and drop comments and unknown values."""
    return quoted(re.sub(r"\\(['\"\\])", r"\1", quirk[1])) if quirk[1] else quirk[2] or ""


def read_json(text: str, row_limit: Limit) -> str:
    """Convert JSON objects to CSV, a row for each.

    The header is line 0, so that each row keeps the line on which its object starts.
    """
    try:
        objects = list(_objects(text))
        if len(objects) == 1 and all(isinstance(item, dict) for item in objects[0][1].values()):
            objects = [(1, {"id": name} | item) for name, item in objects[0][1].items()]
        row_limit.check(len(objects))
        rows = [(line, dict(_cells(item, ""))) for line, item in objects]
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
        value, place = decoder.raw_decode(text, gap.end())
        if not isinstance(value, dict):
            raise json.JSONDecodeError("a row must be an object", text, gap.end())
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        twice, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        raise ContentError(f"one of its objects has the key {twice!r} twice. Keep one.")
    return values


def _cells(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Flatten nested values into columns such as audio.path or embedding.0."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, "" if value in (None, "NaN") else " ".join(str(value).splitlines())
