"""Opening a sample's file, or a segment of one, and running an extractor on it."""

import json
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from threading import get_ident
from typing import IO, Any, NamedTuple, cast

from paretofuse.corpus.formats import content
from paretofuse.corpus.segments import Excerpt, Segment, file_of, split_digest
from paretofuse.errors import ClipProblem, ContentError, InputError, NoTrackError
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.store import digests, files
from paretofuse.values import Dataset

EXTRACTORS_KEPT = 16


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
        if segment.url != self._url:
            self.close()
            self._url = None
            self._file = self.enter_context(files.opened(segment.url))
            _expect(self._file, digest and split_digest(digest)[0])
            self._url, self._memory = segment.url, dict[Hashable, Any]()
        return cast(IO[bytes], Excerpt(self._file, segment.span, self._memory))


@contextmanager
def opened(
    source: Source, digest: str | None = None, held: HeldFile | None = None
) -> Iterator[IO[bytes]]:
    """Open a user's file, and put its name on whatever is wrong with it."""
    try:
        with HeldFile() as own:
            if isinstance(source, Segment):
                yield (held or own).excerpt(source, digest)
                return
            opening = files.opened(source) if isinstance(source, str) else BytesIO(source.data)
            with opening as file:
                _expect(file, digest)
                yield file
    except FileNotFoundError:
        name = file_of(source) if isinstance(source, str) else source
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except ContentError as error:
        raise InputError(ClipProblem(str(source), str(error))) from None


def _expect(file: IO[bytes], digest: str | None) -> None:
    """Features are cached under the digest that planning saw, so it must still be true."""
    if digest and digests.of_file(file) != digest:
        raise ContentError("it changed while the run was under way. Run again.")


def cached_extractor(name: str, arguments: dict[str, Any]) -> ClipExtractor:
    """This thread's: extractors are slow to build, and not safe to share."""
    return _built(name, json.dumps(arguments), get_ident())


@lru_cache(EXTRACTORS_KEPT)
def _built(name: str, arguments: str, thread: int) -> ClipExtractor:
    return EXTRACTORS.build(name, json.loads(arguments))


def inspect_file(extractor: ClipExtractor, url: str, held: HeldFile | None = None) -> None:
    with opened(url, None, held) as file, suppress(NoTrackError):
        extractor.inspect(file)


def extract_file(
    extractor: ClipExtractor,
    source: Source,
    digest: str | None = None,
    held: HeldFile | None = None,
) -> Features | None:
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
    with opened(url, digest) as file:
        return EXTRACTORS.build(extractor, arguments).read(
            content(file),
            ids=ids,
            reserved=reserved,
            is_manifest=is_manifest,
            allow_strays=allow_strays,
        )
