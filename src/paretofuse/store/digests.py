"""SHA-256 digests of bytes, JSON values and users' files."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import IO, Any

from paretofuse.store import files
from paretofuse.tracking import Tracker, untracked

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def of_json(value: Any) -> str:
    return of_bytes(_canonical(value).encode())


def of_file(file: IO[bytes]) -> str:
    """Leaves the file at its start."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest


def of_urls(
    urls: Iterable[str], remembered: dict[str, str], track: Tracker = untracked
) -> dict[str, str]:
    """The content digest of each URL that exists.

    `remembered` maps a file's stamp to its digest, so that an unchanged file is not read again.
    It gains the files that had to be read.
    """

    def digest(url: str) -> str | None:
        try:
            stamp = of_json(files.stamp(url))
            if stamp not in remembered:
                with files.opened(url) as file:
                    remembered[stamp] = of_file(file)
        except FileNotFoundError:
            return None
        return remembered[stamp]

    distinct = list(dict.fromkeys(urls))
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(8)
        stack.callback(threads.shutdown, cancel_futures=True)  # Ctrl-C need not wait for the rest
        found = zip(
            track(distinct, "Fingerprint files"), threads.map(digest, distinct), strict=True
        )
        return {url: content for url, content in found if content}
