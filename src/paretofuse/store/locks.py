"""Locks that keep two jobs from writing into one folder at the same time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from paretofuse.errors import CannotPublishError, InputError
from paretofuse.store import files
from paretofuse.store.files import connect, is_remote

LOCK = ".paretofuse.lock"
ABANDONED_AFTER_SECONDS = 120


@contextmanager
def locked_on_disk(folder: str, wait: bool) -> Iterator[None]:
    """Lock a local folder, which the system unlocks if the process dies. S3 has no such lock."""
    if is_remote(folder):
        yield
        return
    with connect(folder) as (_, path):
        is_new, lock = not Path(path).exists(), FileLock(Path(path, LOCK), thread_local=False)
        Path(path).mkdir(parents=True, exist_ok=True)
        try:
            with suppress(NotImplementedError):  # some cluster file systems have no locks
                lock.acquire(blocking=wait)
        except Timeout:
            raise InputError(
                f"Another run is using {folder}. Wait for it, or name another folder with --out."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(path, LOCK).unlink(missing_ok=True)
            if is_new:
                Path(path).rmdir()  # fails unless it is still empty
        lock.release()


@contextmanager
def locked_in_bucket(folder: str) -> Iterator[None]:
    """Lock a folder on S3 for a few seconds' writing. A lock that stays is a killed process's."""
    if not is_remote(folder):
        yield
        return
    url, deadline = f"{folder}/{LOCK}", time.monotonic() + ABANDONED_AFTER_SECONDS
    with suppress(CannotPublishError):  # the server has no conditional writes
        while not files.create(url, b"") and time.monotonic() < deadline:
            held = files.entry(url)
            if held and held.modified < time.time() - ABANDONED_AFTER_SECONDS:
                break
            time.sleep(0.5)
    try:
        yield
    finally:
        files.remove(url)
