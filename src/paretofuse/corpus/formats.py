"""Every format of table becomes delimited text, so that one reader gives all the same result."""

import json
import os
import re
from typing import IO, NamedTuple

from paretofuse.corpus.json_tables import JSON_START, read_json
from paretofuse.corpus.limits import TABLE_MEGABYTES, Limit
from paretofuse.corpus.quotes import quoted
from paretofuse.corpus.workbook import read_workbook
from paretofuse.errors import ContentError, InputError
from paretofuse.store import files

WORKBOOK_MARKS, PARQUET_MARK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"
_ARFF_START = re.compile(r"(?:\s|%.*\n)*+@relation\s", re.IGNORECASE)
_ARFF_NAME = re.compile(r"""(?im)^[ \t]*@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))""")
_ARFF_QUIRKS = re.compile(r"""(?m)'((?:[^'\\\n]|\\.)*)'|("[^"\n]*")|^%.*|(?<![^,\s])\?(?![^,\s])""")


class Sheet(NamedTuple):
    text: str
    separator: str | None = None  # None where a person or their program chose it
    name: str = ""
    first_line: int = 1  # the number that the text's first line has in the user's file


def content(file: IO[bytes]) -> bytes:
    """The bytes of a table, unless there are too many."""
    TABLE_MEGABYTES.check(file.seek(0, os.SEEK_END) / 1e6)
    file.seek(0)
    return file.read()


def expect_small(url: str) -> None:
    """Refuse an oversized table before it is fetched or hashed."""
    try:
        TABLE_MEGABYTES.check(entry.size / 1e6 if (entry := files.entry(url)) else 0)
    except ContentError as error:
        raise InputError(f"{url}: {error}") from None


def content_at(url: str, what: str) -> bytes:
    expect_small(url)
    return files.read_input(url, what)


def is_binary(data: bytes) -> bool:
    return data.startswith((*WORKBOOK_MARKS, PARQUET_MARK))


def decode(data: bytes) -> str:
    """UTF-8 or UTF-16. Older encodings cannot be told apart, and a guess would garble labels."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ContentError(
            f'line {line} is not UTF-8 text. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def read_sheets(data: bytes, row_limit: Limit) -> list[Sheet]:
    """The content tells the format, for a file's name often does not."""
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
    """Only the names are read: openSMILE declares types that ARFF's own readers refuse."""
    head, *body = re.split(r"(?im)^[ \t]*@data[ \t]*$", text, maxsplit=1)
    if not body:
        raise ContentError("it is an ARFF file with no @data. Export it again.")
    if re.search(r"(?m)^[ \t]*\{", body[0]):
        raise ContentError("it is a sparse ARFF file. Save it with all its values.")
    header = ",".join(quoted("".join(name)) for name in _ARFF_NAME.findall(head))
    rows = _ARFF_QUIRKS.sub(_as_csv, body[0])
    return Sheet(header + rows, ",", first_line=head.count("\n") + 1)


def _as_csv(quirk: re.Match[str]) -> str:
    """Single quotes become double ones; a comment, or the ? of an unknown value, nothing."""
    return quoted(re.sub(r"\\(['\"\\])", r"\1", quirk[1])) if quirk[1] else quirk[2] or ""
