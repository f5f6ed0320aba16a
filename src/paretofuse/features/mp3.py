"""Where the sound of an mp3 file ends. FFmpeg would try to decode the padding or tags after it."""

import re
from collections.abc import Iterator
from typing import IO

WINDOW = 1 << 14  # bytes, which hold several of the longest frames
RUN = 3  # frames in a row, which no tag or picture holds by chance
_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef])")  # of MPEG layer 3
_KILOBITS = (
    (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),  # MPEG 2 and 2.5
    (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),  # MPEG 1
)
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.S)


def extent(file: IO[bytes], size: int) -> tuple[int, int] | None:
    """Where the last frame ends, and where a Xing header says that it does, or else 0.

    The result is None for any other kind of file.
    """
    file.seek(0)
    head, start = file.read(10), 0
    if head.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    file.seek(start)
    opening = file.read(WINDOW)
    first = len(opening) - len(opening.lstrip(b"\0"))
    if not _run_end(opening, first):
        return None
    xing = _XING.search(opening, first, first + 56)
    stated = start + first + int.from_bytes(xing[1]) if xing else 0
    return min(size, next(_run_ends(file, size))), stated


def _run_ends(file: IO[bytes], size: int) -> Iterator[int]:
    """The end of each run of frames, from the last one backwards."""
    for place in reversed(range(0, size, WINDOW)):
        file.seek(place)
        data = file.read(2 * WINDOW)
        for sync in reversed(list(_SYNC.finditer(data, 0, WINDOW + 2))):
            if end := _run_end(data, sync.start()):
                yield place + end


def _run_end(data: bytes, place: int) -> int | None:
    for _ in range(RUN):
        if not _SYNC.match(data, place) or (rate_number := data[place + 2] >> 2 & 3) == 3:
            return None
        version = data[place + 1] >> 3 & 3
        rate = (44_100, 48_000, 32_000)[rate_number] // {3: 1, 2: 2, 0: 4}[version]
        kilobits = _KILOBITS[version == 3][(data[place + 2] >> 4) - 1]
        place += (144_000 if version == 3 else 72_000) * kilobits // rate + (
            data[place + 2] >> 1 & 1
        )
    return place
