"""Reading and writing by path or URL, through fsspec."""

import errno
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from paretofuse.errors import CannotPublishError, InputError, StorageError
from paretofuse.store.backends import SCHEME, for_each, is_remote, reach, s3_code

DRAFT_SUFFIX = ".part"


class Entry(NamedTuple):
    url: str
    size: int
    modified: float  # by the clock of the disk or the server
    stamp: str  # changes whenever the content may have


def locate(location: str | os.PathLike[str], beside: str | None = None) -> str:
    """An absolute path or URL. A relative one starts at the folder of the file `beside`."""
    text = os.fspath(location)
    if SCHEME.match(text):
        if "@" in text.split("/")[2]:
            raise InputError(
                "A URL holds a user name or password, which would end up in logs. "
                "Pass credentials in the environment, such as AWS_ACCESS_KEY_ID."
            )
        return text
    text = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (never raises, unlike Path's)
    if beside and (scheme := SCHEME.match(beside)) and not text.startswith("/"):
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


def read(url: str) -> bytes:
    with reach(url) as (fs, path):
        return fs.cat_file(path)


def read_input(url: str, what: str) -> bytes:
    """Read a file that the user named."""
    try:
        return read(url)
    except FileNotFoundError:
        raise InputError(f"{url}: there is no such {what}. Check the path.") from None


@contextmanager
def opened(url: str) -> Iterator[IO[bytes]]:
    """A remote file is fetched first, so that no decoder takes a lost connection for bad data."""
    with reach(url) as (fs, path):
        if not is_remote(url):
            with fs.open(path, "rb") as file:
                yield file
            return
        with TemporaryDirectory(prefix="paretofuse-") as scratch:
            fs.get_file(path, f"{scratch}/file")
            with Path(scratch, "file").open("rb") as file:
                yield file


def write(url: str, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    with _writing(url) as (fs, path):
        if is_remote(url):
            fs.pipe_file(path, data)
            return
        with _draft(path) as draft:
            draft.write_bytes(data)
            draft.replace(path)


def create(url: str, data: bytes) -> bool:
    """Write a file that must not exist yet. False if it does, so of two writers one wins."""
    with _writing(url) as (fs, path):
        try:
            if is_remote(url):
                fs.pipe_file(path, data, mode="create")
                return True
            with _draft(path) as draft, draft.open("wb", buffering=0) as file:
                file.write(data)
                os.fsync(file.fileno())
                os.link(draft, path)
            return True
        except OSError as error:
            code = s3_code(error)
            if isinstance(error, FileExistsError) or code in _LOST_THE_RACE:
                return False
            if code == "NotImplemented" or error.errno in _NO_HARD_LINKS:
                raise CannotPublishError(url.rpartition("/")[0]) from None
            raise


_LOST_THE_RACE = "PreconditionFailed", "ConditionalRequestConflict"
_NO_HARD_LINKS = errno.EPERM, errno.ENOTSUP


@contextmanager
def _writing(url: str) -> Iterator[tuple[Any, str]]:
    try:
        with reach(url) as place:
            yield place
    except FileNotFoundError as error:
        raise StorageError(f"Cannot write {url}: {error}. Create it, or mend the URL.") from None


@contextmanager
def _draft(path: str) -> Iterator[Path]:
    draft = Path(f"{path}.{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def names_in(url: str) -> list[str]:
    with suppress(FileNotFoundError), reach(url) as (fs, path):
        return sorted(file_name(name) for name in fs.ls(path, detail=False))
    return []


def entry(url: str) -> Entry | None:
    """None unless it is a file."""
    with suppress(FileNotFoundError), reach(url) as (fs, path):
        if (info := fs.info(path))["type"] != "directory":
            return _entry(url, info)
    return None


def entries(url: str, deep: bool = False) -> list[Entry]:
    """The files in a folder, and with `deep` those in its folders too."""
    with suppress(FileNotFoundError), reach(url) as (fs, path):
        if not is_remote(url):  # fsspec would give up on a folder from which one file has just gone
            found = Path(path).glob("**/*" if deep else "*")
            return list(filter(None, (entry(f"{url}/{each.relative_to(path)}") for each in found)))
        listed = fs.find(path, detail=True).values() if deep else fs.ls(path, detail=True)
        return [_entry(f"s3://{info['name']}", info) for info in listed if info["type"] == "file"]
    return []


def _entry(url: str, info: dict[str, Any]) -> Entry:
    modified = info["LastModified"].timestamp() if is_remote(url) else info["mtime"]
    stamp = " ".join(str(info.get(field)) for field in ("size", "ETag", "mtime", "created"))
    return Entry(url, info["size"], modified, stamp)


def remove(url: str) -> None:
    with suppress(FileNotFoundError), reach(url) as (fs, path):
        fs.rm_file(path)


def remove_all(urls: Sequence[str]) -> None:
    if urls:
        list(for_each(remove, urls, at=urls[0]))
