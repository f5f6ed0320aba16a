"""An experiment's name in the forms that Prefect and file systems accept."""

import re

from paretofuse.store import digests

MAX_BYTES = 200  # a file's name holds 255


def plain_words(name: str) -> str:
    """The name's ASCII letters and digits, joined by dashes. Different names may give the same."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "experiment"


def slug(name: str) -> str:
    """A name for deployments and artifacts. Different names give different ones."""
    return _distinct(plain_words(name), name)


def folder_name(name: str) -> str:
    """A name for a folder. Different names give different ones."""
    words = re.sub(r"[^\w-]+", "-", name).encode()[:MAX_BYTES].decode(errors="ignore")
    return _distinct(words, name)


def _distinct(simplified: str, name: str) -> str:
    return name if simplified == name else f"{simplified}-{digests.of_json(name)[:8]}"
