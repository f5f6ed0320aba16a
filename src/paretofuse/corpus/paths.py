"""Finding the file that a person means by a path."""

from os.path import lexists
from pathlib import Path
from unicodedata import normalize

from paretofuse.store import files


def find(location: str, beside: str | None = None) -> str:
    """As `files.locate`. macOS keeps é as e and an accent, and a copy on Linux stays that way."""
    url = files.locate(location, beside)
    if url.isascii() or not Path(url).is_absolute() or lexists(url):
        return url
    found = Path()
    for name in Path(url).parts:
        spellings = (
            found / each for each in (name, normalize("NFC", name), normalize("NFD", name))
        )
        found = next(filter(lexists, spellings), found / name)
    return str(found)


def as_id(path: str) -> str:
    """The same for a path from Windows, macOS or Linux, with or without spaces round it."""
    return normalize("NFC", path.strip().replace("\\", "/"))
