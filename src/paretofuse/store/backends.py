"""The file system behind a path or URL, and its failures in the user's terms."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import fsspec
from aiohttp import ClientError as TransferError
from botocore.exceptions import BotoCoreError, ClientError
from fsspec.implementations.local import LocalFileSystem

from paretofuse.errors import InputError, StorageError

T = TypeVar("T")
U = TypeVar("U")

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
REQUESTS_AT_ONCE = 8
_S3_OPTIONS = {
    "use_listings_cache": False,  # it would hide what another client wrote after the first listing
    "max_concurrency": 1,  # with more, every read starts by asking for the size
    "config_kwargs": {"retries": {"mode": "standard", "total_max_attempts": 4}},
}
_S3FS_TRIES = 2  # on top of botocore's, which do not cover a reply that breaks off
_S3_VARIABLES = "AWS_ENDPOINT_URL", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
_DISK = LocalFileSystem()


def is_remote(url: str) -> bool:
    return url.startswith("s3://")


@contextmanager
def reach(url: str) -> Iterator[tuple[Any, str]]:
    """The file system and path of a URL. Any failure but "no such file" is a StorageError."""
    try:
        yield _file_system(url)
    except (OSError, BotoCoreError, ClientError, TransferError) as error:
        if isinstance(error, FileNotFoundError) and s3_code(error) != "NoSuchBucket":
            raise
        advice = (
            "Check the bucket, AWS_ENDPOINT_URL, the credentials and their rights."
            if is_remote(url)
            else "Check the path, its permissions and the free space."
        )
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"Cannot use {url}: {str(cause).rstrip('.')}. {advice}") from None


def s3_code(error: Exception) -> str | None:
    """What the server said. s3fs turns many different answers into one kind of OSError."""
    cause = error.__cause__
    return cause.response["Error"].get("Code") if isinstance(cause, ClientError) else None


def for_each(work: Callable[[T], U], items: Iterable[T], at: str) -> Iterator[U]:
    """Threads hide an object store's latency, but only slow a disk down."""
    if not is_remote(at):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        yield from threads.map(work, items)


@cache
def _s3(*environment: str | None) -> Any:
    """One client for all threads, until the variables that it was made from change."""
    s3 = fsspec.filesystem("s3", skip_instance_cache=True, **_S3_OPTIONS)
    s3.retries = _S3FS_TRIES
    return s3


def _file_system(url: str) -> tuple[Any, str]:
    if is_remote(url):
        return _s3(*map(os.environ.get, _S3_VARIABLES)), url.removeprefix("s3://")
    if SCHEME.match(url) and not url.startswith("file://"):
        raise InputError(f"{url.partition('?')[0]}: use a local path or an s3:// URL.")
    return _DISK, url.removeprefix("file://")
