"""SHA-256 digests of bytes, JSON values and files."""

import hashlib
import json
from typing import IO, Any

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_bytes(data: bytes) -> str:
    """Return the hexadecimal digest of these bytes."""
    return hashlib.sha256(data).hexdigest()


def of_json(value: Any) -> str:
    """Return the digest of a JSON value, whatever the order of its keys."""
    return of_bytes(_canonical(value).encode())


def of_file(file: IO[bytes]) -> str:
    """Return the digest of an open file, and rewind the file."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest
