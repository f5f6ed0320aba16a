"""The store's small JSON files. Each carries its format, its time and a checksum of itself."""

import json
from datetime import UTC, datetime
from typing import Any

from paretofuse.errors import StorageError
from paretofuse.store import digests, files

FORMAT = 1

Document = dict[str, Any]


def seal(content: Document) -> bytes:
    """Return a document's bytes, with its format, the time and a checksum added."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    document = {"format": FORMAT, "created": created, **content}
    return json.dumps({**document, "checksum": digests.of_json(document)}).encode()


def write(url: str, content: Document) -> None:
    """Seal a document and write it atomically."""
    files.write(url, seal(content))


def read(url: str) -> Document | None:
    """Return a document, or None if it is absent or damaged. A newer format is refused."""
    try:
        document = json.loads(files.read(url))
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(document, dict) or document.pop("checksum", 0) != digests.of_json(document):
        return None
    if document["format"] > FORMAT:
        raise StorageError(
            f"{url} was written by a newer paretofuse (format {document['format']}). "
            "Upgrade, or name another store."
        )
    return document
