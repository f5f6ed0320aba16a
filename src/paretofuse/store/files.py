"""Reading and writing by path or URL, through fsspec."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import fsspec
from botocore.exceptions import BotoCoreError, ClientError
from fsspec.implementations.local import LocalFileSystem

from paretofuse.errors import InputError, StorageError

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# s3fs would otherwise hide objects that another client wrote after its first listing.
_S3_OPTIONS = {"use_listings_cache": False}
_DISK = LocalFileSystem()


def locate(location: str | os.PathLike[str], beside: str | None = None) -> str:
    """An absolute path or URL. A relative one starts at the folder of the file `beside`."""
    text = os.fspath(location)
    if _URL.match(text):
        if "@" in text.split("/")[2]:
            raise InputError(
                "A URL holds a user name or password, which would end up in logs. "
                "Pass credentials in the environment, such as AWS_ACCESS_KEY_ID."
            )
        return text
    text = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (never raises, unlike Path's)
    if beside and (scheme := _URL.match(beside)) and not text.startswith("/"):
        folder = beside[scheme.end() :].rpartition("/")[0]
        return scheme.group() + os.path.normpath(f"{folder}/{text}").replace(os.sep, "/")
    return os.path.normpath((Path(beside).parent / text if beside else Path(text)).absolute())


def folder(location: str | os.PathLike[str]) -> str:
    """A place to write into, which need not exist yet."""
    url = locate(location).rstrip("/")
    if Path(url).is_file():
        raise InputError(f"{url} is a file. Name a folder.")
    return url


def file_name(url: str) -> str:
    return url.replace(os.sep, "/").rpartition("/")[2]


@contextmanager
def _reach(url: str) -> Iterator[tuple[Any, str]]:
    """The file system and path of a URL. Any failure but "not found" becomes a StorageError."""
    try:
        if not _URL.match(url):
            yield _DISK, url
        elif url.startswith(("s3://", "file://")):
            yield fsspec.url_to_fs(url, **(_S3_OPTIONS if url.startswith("s3") else {}))
        else:
            raise InputError(f"{url.partition('?')[0]}: use a local path or an s3:// URL.")
    except FileNotFoundError:
        raise
    except (OSError, BotoCoreError, ClientError) as error:
        advice = (
            "Check the bucket, AWS_ENDPOINT_URL and the credentials."
            if url.startswith("s3://")
            else "Check the path, its permissions and the free space."
        )
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"Cannot use {url}: {str(cause).rstrip('.')}. {advice}") from None


def read(url: str) -> bytes:
    with _reach(url) as (fs, path):
        return fs.cat_file(path)


def read_input(url: str, what: str) -> bytes:
    """Read a file that the user named."""
    try:
        return read(url)
    except FileNotFoundError:
        raise InputError(f"{url}: there is no such {what}. Check the path.") from None


@contextmanager
def opened(url: str) -> Iterator[IO[bytes]]:
    with _reach(url) as (fs, path), fs.open(path, "rb") as file:
        yield file


def stamp(url: str) -> str:
    """Text that changes whenever the file's content may have."""
    with _reach(url) as (fs, path):
        info = fs.info(path)
    if info["type"] == "directory":
        raise FileNotFoundError(url)
    return repr([url, *(info.get(field) for field in ("size", "ETag", "mtime", "created"))])


def write(url: str, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    try:
        with _reach(url) as (fs, path):
            if not isinstance(fs, LocalFileSystem):
                fs.pipe_file(path, data)  # an object store's put is atomic already
                return
            draft = Path(f"{path}.{uuid.uuid4().hex}.part")
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(data)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except FileNotFoundError as error:
        raise StorageError(f"Cannot write {url}: {error}. Create it, or mend the URL.") from None


def names_in(url: str) -> list[str]:
    try:
        with _reach(url) as (fs, path):
            return sorted(file_name(entry) for entry in fs.ls(path, detail=False))
    except FileNotFoundError:
        return []


def remove(url: str) -> None:
    try:
        with _reach(url) as (fs, path):
            fs.rm_file(path)
    except FileNotFoundError:
        pass
