"""Reading and writing files by local path or s3:// URL, through fsspec.

Writes are atomic. A missing file raises `FileNotFoundError`, and any other failure a `StorageError`
that says what to check.
"""

import errno
import os
import re
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, TypeVar

import fsspec
from aiohttp import ClientError as TransferError
from botocore.exceptions import BotoCoreError, ClientError
from fsspec.implementations.local import LocalFileSystem

from paretofuse.errors import CannotPublishError, InputError, StorageError, refuse_credentials

T = TypeVar("T")
U = TypeVar("U")

SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
CONCURRENT_REQUESTS = 8
PENDING_SUFFIX = ".paretofuse-pending"
_LOST_THE_RACE = "PreconditionFailed", "ConditionalRequestConflict"
_NO_HARD_LINKS = errno.EPERM, errno.ENOTSUP
_S3_OPTIONS = {
    "use_listings_cache": False,  # it would hide what another client wrote after the first listing
    "max_concurrency": 1,  # with more, every read starts by asking for the size
    "config_kwargs": {"retries": {"mode": "standard", "total_max_attempts": 4}},
}
_S3FS_TRIES = 2  # on top of botocore's, which do not cover a reply that breaks off
_S3_VARIABLES = "AWS_ENDPOINT_URL", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
_DISK = LocalFileSystem()


def is_remote(url: str) -> bool:
    """Return whether a URL is on S3."""
    return url.startswith("s3://")


@contextmanager
def connect(url: str) -> Iterator[tuple[Any, str]]:
    """Provide a URL's file system and path, and turn the block's failures into `StorageError`.

    A missing file still raises `FileNotFoundError`.
    """
    try:
        if is_remote(url):
            yield _s3(*map(os.environ.get, _S3_VARIABLES)), url.removeprefix("s3://")
        elif SCHEME.match(url) and not url.startswith("file://"):
            raise InputError(f"{url.partition('?')[0]}: use a local path or an s3:// URL.")
        else:
            yield _DISK, url.removeprefix("file://")
    except (OSError, BotoCoreError, ClientError, TransferError) as error:
        if isinstance(error, FileNotFoundError) and s3_error_code(error) != "NoSuchBucket":
            raise
        advice = (
            "Check the bucket, AWS_ENDPOINT_URL, the credentials and their rights."
            if is_remote(url)
            else "Check the path, its permissions and the free space."
        )
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"Cannot use {url}: {str(cause).rstrip('.')}. {advice}") from None


def s3_error_code(error: Exception) -> str | None:
    """Return the server's error code, which s3fs hides behind a general `OSError`."""
    cause = error.__cause__
    return cause.response["Error"].get("Code") if isinstance(cause, ClientError) else None


def for_each(work: Callable[[T], U], items: Iterable[T], at: str) -> Iterator[U]:
    """Map a function over items, on threads if the URL `at` is remote.

    Threads hide an object store's latency, but would only slow a disk down.
    """
    if not is_remote(at):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
        yield from threads.map(work, items)


@cache
def _s3(*environment: str | None) -> Any:
    """Return the S3 client for all threads. It is made anew when the environment changes."""
    s3 = fsspec.filesystem("s3", skip_instance_cache=True, **_S3_OPTIONS)
    s3.retries = _S3FS_TRIES
    return s3


class Entry(NamedTuple):
    """A file's metadata."""

    url: str
    size: int
    modified: float  # by the clock of the disk or the server
    etag: str | None  # on S3, where it changes with the content


def locate(location: str | os.PathLike[str], beside: str | None = None) -> str:
    """Return a location as an absolute path or URL.

    A relative path starts at the folder of the file `beside`, or else at the current folder.
    """
    text = os.fspath(location)
    refuse_credentials(text)
    if SCHEME.match(text):
        if re.match(r"s3://(?!arn:)[^/]*:", text):  # KEY:SECRET, cut short before its @
            raise InputError("A bucket's name holds no colon. Write the URL as s3://BUCKET/PATH.")
        return text
    text = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (never raises, unlike Path's)
    if beside and (scheme := SCHEME.match(beside)) and not text.startswith("/"):
        folder = beside[scheme.end() :].rpartition("/")[0]
        return scheme.group() + os.path.normpath(f"{folder}/{text}").replace(os.sep, "/")
    return os.path.normpath((Path(beside).parent / text if beside else Path(text)).absolute())


def folder(location: str | os.PathLike[str]) -> str:
    """Return the absolute path or URL of a folder to write into, which need not exist yet."""
    url = locate(location).rstrip("/")
    if Path(url).is_file():
        raise InputError(f"{url} is a file. Name a folder.")
    return url


def file_name(url: str) -> str:
    """Return the last part of a path or URL."""
    return url.replace(os.sep, "/").rpartition("/")[2]


def read(url: str) -> bytes:
    """Return a file's content."""
    with connect(url) as (fs, path):
        return fs.cat_file(path)


def read_input(url: str, what: str) -> bytes:
    """Read a file that the user named. If it is missing, the error calls it `what`."""
    try:
        return read(url)
    except FileNotFoundError:
        raise InputError(f"{url}: there is no such {what}. Check the path.") from None


@contextmanager
def opened(url: str) -> Iterator[IO[bytes]]:
    """Open a file for reading.

    A remote file is downloaded first, so that no decoder mistakes a lost connection for bad data.
    """
    with connect(url) as (fs, path):
        if not is_remote(url):
            with fs.open(path, "rb") as file:
                yield file
            return
        with TemporaryDirectory(prefix="paretofuse-") as scratch:
            fs.get_file(path, f"{scratch}/file")
            with Path(scratch, "file").open("rb") as file:
                yield file


def write(url: str, data: bytes, flush: bool = False) -> None:
    """Write a file atomically. With `flush`, it also survives a power cut."""
    with _writing(url) as (fs, path):
        if is_remote(url):
            fs.pipe_file(path, data)
            return
        with _draft(path, data, flush) as draft:
            draft.replace(path)


def replace_all(old: Sequence[str], new: Mapping[str, bytes]) -> None:
    """Remove the old files and then add the new, each in order, so that the two never mix.

    On a disk the new files are complete before an old one goes, so a full disk loses nothing.
    Ctrl-C takes effect only when all are in place.
    """
    drafts = {url: url + PENDING_SUFFIX for url in new if not is_remote(url)}
    pending = deque[Callable[[], None]](partial(remove, url) for url in old)
    for url, data in new.items():
        pending.append(partial(_move, drafts[url], url) if drafts else partial(write, url, data))

    def finish() -> None:
        while pending:
            pending[0]()
            pending.popleft()

    for parent in {draft.rpartition("/")[0] for draft in drafts.values()}:
        left_by_a_kill = (name for name in names_in(parent) if PENDING_SUFFIX in name)
        remove_all([f"{parent}/{name}" for name in left_by_a_kill])
    try:
        for url, draft in drafts.items():
            write(draft, new[url], flush=True)
        try:
            finish()
        except BaseException:
            finish()
            raise
    finally:
        remove_all(list(drafts.values()))


def _move(source: str, target: str) -> None:
    """Rename a local file, unless that has been done already."""
    with suppress(FileNotFoundError), connect(target) as (_, path):
        Path(source.removeprefix("file://")).replace(path)


def create(url: str, data: bytes) -> bool:
    """Write a file unless it exists, and return whether it was written.

    Of two concurrent writers exactly one wins. Storage that cannot promise this raises
    `CannotPublishError`.
    """
    with _writing(url) as (fs, path):
        try:
            if is_remote(url):
                fs.pipe_file(path, data, mode="create")
            else:
                with _draft(path, data, flush=True) as draft:
                    os.link(draft, path)
            return True
        except OSError as error:
            code = s3_error_code(error)
            if isinstance(error, FileExistsError) or code in _LOST_THE_RACE:
                return False
            if code == "NotImplemented" or error.errno in _NO_HARD_LINKS:
                raise CannotPublishError(url.rpartition("/")[0]) from None
            raise


@contextmanager
def _writing(url: str) -> Iterator[tuple[Any, str]]:
    """Connect for writing, where a missing folder is a failure like any other."""
    try:
        with connect(url) as place:
            yield place
    except FileNotFoundError as error:
        raise StorageError(f"Cannot write {url}: {error}. Create it, or mend the URL.") from None


@contextmanager
def _draft(path: str, data: bytes, flush: bool) -> Iterator[Path]:
    """Provide a complete temporary file beside the path, for the caller to move into place."""
    draft = Path(f"{path}.{uuid.uuid4().hex}.part")
    new_folders = list(takewhile(lambda parent: not parent.exists(), draft.parents))
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    if flush:  # a new name is durable only once the folder that lists it has been flushed
        for entry in draft, *new_folders:
            _flush_folder(entry.parent)


def _flush_folder(path: Path) -> None:
    with suppress(OSError):  # some file systems cannot, and some folders may not be read
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def exists(url: str) -> bool:
    """Return whether anything has this name, even a folder or a broken link."""
    with suppress(FileNotFoundError), connect(url) as (fs, path):
        return bool(fs.info(path)) if is_remote(url) else os.path.lexists(path)
    return False


def names_in(url: str) -> list[str]:
    """Return the sorted names in a folder, or none if it does not exist."""
    with suppress(FileNotFoundError), connect(url) as (fs, path):
        return sorted(file_name(name) for name in fs.ls(path, detail=False))
    return []


def entry(url: str) -> Entry | None:
    """Return a file's metadata, or None if it is missing or is a folder."""
    with suppress(FileNotFoundError), connect(url) as (fs, path):
        if (info := fs.info(path))["type"] != "directory":
            return _entry(url, info)
    return None


def entries(url: str, deep: bool = False) -> list[Entry]:
    """List the files in a folder, and with `deep` those in its subfolders too."""
    with suppress(FileNotFoundError), connect(url) as (fs, path):
        if not is_remote(url):  # fsspec's listing fails if a file is deleted meanwhile
            paths = Path(path).glob("**/*" if deep else "*")
            return list(
                filter(None, (entry(f"{url}/{child.relative_to(path)}") for child in paths))
            )
        listed = fs.find(path, detail=True).values() if deep else fs.ls(path, detail=True)
        return [_entry(f"s3://{info['name']}", info) for info in listed if info["type"] == "file"]
    return []


def _entry(url: str, info: dict[str, Any]) -> Entry:
    modified = info["LastModified"].timestamp() if is_remote(url) else info["mtime"]
    return Entry(url, info["size"], modified, info.get("ETag"))


def remove(url: str) -> None:
    """Delete a file, if it exists."""
    with suppress(FileNotFoundError), connect(url) as (fs, path):
        fs.rm_file(path)


def remove_all(urls: Sequence[str]) -> None:
    """Delete these files, which are all local or all remote."""
    if urls:
        list(for_each(remove, urls, at=urls[0]))
