"""An experiment's name in the forms that Prefect and file systems accept."""

import re

from paretofuse.store import digests

MAX_BYTES = 200  # a file's name holds 255


def plain_words(name: str) -> str:
    """Join the name's ASCII letters and digits with dashes. Different names may give the same."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "experiment"


def slug(name: str) -> str:
    """Return a name for deployments and artifacts. Different names give different slugs."""
    return _distinct(plain_words(name), name)


def folder_name(name: str) -> str:
    """Return a name that is safe for a folder. Different names give different folders."""
    words = re.sub(r"[^\w-]+", "-", name).encode()[:MAX_BYTES].decode(errors="ignore")
    return _distinct(words, name)


def _distinct(simplified: str, name: str) -> str:
    return name if simplified == name else f"{simplified}-{digests.of_json(name)[:8]}"
