"""Opening a sample's file, or a segment of one, and running an extractor on it."""

import json
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from threading import get_ident
from typing import IO, Any, NamedTuple, cast

from paretofuse.corpus.formats import table_bytes
from paretofuse.corpus.segments import Excerpt, Segment, file_of, split_digest
from paretofuse.errors import ClipProblem, ContentError, InputError, NoTrackError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.store import digests, files
from paretofuse.values import Dataset

EXTRACTOR_CACHE_SIZE = 16


class InMemory(NamedTuple):
    """A file's content, in place of its URL."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


Source = str | InMemory


class HeldFile(ExitStack):
    """Keeps the last segment's file, so that the next one need not fetch, hash or parse it."""

    def __init__(self) -> None:
        super().__init__()
        self._url: str | None = None

    def excerpt(self, segment: Segment, digest: str | None) -> IO[bytes]:
        """Return a segment of its file, which is opened and checked unless it is the one held."""
        if segment.url != self._url:
            self.close()
            self._url = None
            self._file = self.enter_context(files.opened(segment.url))
            _check_digest(self._file, digest and split_digest(digest)[0])
            self._url, self._memory = segment.url, dict[Hashable, Any]()
        return cast(IO[bytes], Excerpt(self._file, segment.span, self._memory))


@contextmanager
def opened(
    source: Source, digest: str | None = None, held: HeldFile | None = None
) -> Iterator[IO[bytes]]:
    """Open a user's file, and put its name on whatever is wrong with it."""
    try:
        with HeldFile() as fresh:
            if isinstance(source, Segment):
                yield (held or fresh).excerpt(source, digest)
                return
            opening = files.opened(source) if isinstance(source, str) else BytesIO(source.data)
            with opening as file:
                _check_digest(file, digest)
                yield file
    except FileNotFoundError:
        name = file_of(source) if isinstance(source, str) else source
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except ContentError as error:
        raise InputError(ClipProblem(str(source), str(error))) from None


def _check_digest(file: IO[bytes], digest: str | None) -> None:
    """Refuse a file that changed since planning, as its features would get the wrong key."""
    if digest and digests.of_file(file) != digest:
        raise ContentError("it changed while the run was under way. Run again.")


def cached_extractor(name: str, arguments: dict[str, Any]) -> ClipExtractor:
    """Return this thread's instance of an extractor They are slow to build, and not thread-safe."""
    return _built(name, json.dumps(arguments), get_ident())


@lru_cache(EXTRACTOR_CACHE_SIZE)
def _built(name: str, arguments: str, thread: int) -> ClipExtractor:
    return EXTRACTORS.build(name, json.loads(arguments))


def inspect_file(extractor: ClipExtractor, url: str, held: HeldFile | None = None) -> None:
    """Run an extractor's quick check on a file. A missing track is not a problem."""
    with opened(url, None, held) as file, suppress(NoTrackError):
        extractor.inspect(file)


def extract_file(
    extractor: ClipExtractor,
    source: Source,
    digest: str | None = None,
    held: HeldFile | None = None,
) -> Features | None:
    """Return a clip's features, or None if it lacks the modality.

    If a `digest` is given, the file must still have it. `held` keeps a file open between segments.
    """
    with opened(source, digest, held) as file, suppress(NoTrackError):
        return extractor.extract(file)
    return None


def read_table(
    extractor: str,
    arguments: dict[str, Any],
    url: Source,
    digest: str | None = None,
    *,
    ids: list[str],
    reserved: Sequence[str],
    is_manifest: bool,
    allow_strays: bool = False,
) -> Dataset:
    """Read a table that covers the whole corpus, and return a dataset with a row for each id."""
    with opened(url, digest) as file:
        reader, data = EXTRACTORS.build(extractor, arguments), table_bytes(file)
        return reader.read(
            data, ids=ids, reserved=reserved, is_manifest=is_manifest, allow_strays=allow_strays
        )
