"""How many bytes a media file's header says that it holds.

FFmpeg takes the end of a partly copied file for the end of the clip, and for most containers it
corrects the stated length without a word. So these few header fields are read here. A file that
was written to a pipe states no length, and is taken as it is.
"""

import io
import re
import struct
from collections.abc import Callable, Iterator
from typing import IO, Any, Literal, cast

from paretofuse.errors import ContentError

ByteOrder = Literal["little", "big"]

SLACK = 128  # bytes, since some programs count the header in with the samples
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
LONGEST_OGG_PAGE = 65_307

MP3_WINDOW = 1 << 14  # bytes, which hold several of the longest frames
MP3_RUN = 3  # frames in a row, which no tag or picture holds by chance
_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef])")  # of MPEG layer 3
_KILOBITS = (
    (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),  # MPEG 2 and 2.5
    (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),  # MPEG 1
)
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.S)


def complete_media(file: IO[bytes]) -> IO[bytes]:
    """Return a media file without any bytes that trail an mp3's sound, or refuse a cut-off one."""
    size = file.seek(0, io.SEEK_END)
    head = _read(file, 0, 12)
    if extent := _mp3_extent(file, size):
        length, stated = extent
    else:
        reader = next((read for mark, read in _READERS.items() if re.match(mark, head, re.S)), None)
        length, stated = size, reader(file, size) if reader else 0
    if stated > length + SLACK:
        raise ContentError(f"it breaks off after {length:,} of {stated:,} bytes. Copy it again.")
    file.seek(0)
    return file if length == size else cast(IO[bytes], _TruncatedFile(file, length))


def _read(file: IO[bytes], place: int, length: int) -> bytes:
    file.seek(place)
    return file.read(length)


def _number(file: IO[bytes], place: int, width: int, order: ByteOrder = "big") -> int:
    return int.from_bytes(_read(file, place, width), order)


def _is_placeholder(length: int) -> bool:
    """Return whether a length is the 2 or 4 GiB that a program writing to a pipe states."""
    return 0x7EFF_0000 <= length <= 0x8000_1000 or 0xFFFF_0000 <= length <= 0xFFFF_FFFF


def _wav_or_aiff(file: IO[bytes], size: int) -> int:
    """Return the end of the chunk of samples, since the file's stated length is often wrong."""
    order: ByteOrder = "little" if _read(file, 0, 4) == b"RIFF" else "big"
    place = 12
    while place + 8 <= size and (name := _read(file, place, 4)).strip(b"\0"):
        length = _number(file, place + 4, 4, order)
        if name in (b"data", b"SSND"):
            return 0 if _is_placeholder(length) else place + 8 + length
        place += 8 + length + length % 2
    return 0


def _avi(file: IO[bytes], size: int) -> int:
    """Return the end of the last RIFF chunk. A long file has several."""
    place = 0
    while place < size and _read(file, place, 4) == b"RIFF":
        if _is_placeholder(length := _number(file, place + 4, 4, "little")):
            return 0
        place += 8 + length
    return place


def _wide(place: int, order: ByteOrder) -> Callable[[IO[bytes], int], int]:
    """Make a reader for a header that states the file's length in 64 bits."""

    def stated(file: IO[bytes], size: int) -> int:
        length = _number(file, place, 8, order)
        return length if length < 2**62 else 0

    return stated


def _au(file: IO[bytes], size: int) -> int:
    return 0 if _is_placeholder(length := _number(file, 8, 4)) else _number(file, 4, 4) + length


def _caf(file: IO[bytes], size: int) -> int:
    place = 8
    while place + 12 <= size and _read(file, place, 4).strip(b"\0"):
        if (length := _number(file, place + 4, 8)) >= 2**62:
            return 0
        place += 12 + length
    return place


def _mp4(file: IO[bytes], size: int) -> int:
    place = 0
    while place + 8 <= size:
        length = _number(file, place, 4)
        length = _number(file, place + 8, 8) if length == 1 else length
        if length < 8:  # the box runs to the end of the file
            break
        if place + length > size and _read(file, place + 4, 4) in (b"mdat", b"moov", b"moof"):
            return place + length
        place += length
    return 0


def _matroska(file: IO[bytes], size: int) -> int:
    """Return the end of the segment after the header. Both state a length of variable width."""
    place = 0
    for _ in range(2):
        width = 9 - _number(file, place + 4, 1).bit_length()
        unknown = (1 << 7 * width) - 1
        length = _number(file, place + 4, width) & unknown
        if length == unknown:
            return 0
        if (place := place + 4 + width + length) > size:
            break
    return place


def _asf(file: IO[bytes], size: int) -> int:
    place = _read(file, 0, 1 << 16).find(_ASF_PROPERTIES)
    is_broadcast = place < 0 or _number(file, place + 88, 1) & 1
    return 0 if is_broadcast else _number(file, place + 40, 8, "little")


def _flv(file: IO[bytes], size: int) -> int:
    match = re.search(rb"\x08filesize\0([\x40-\x42].{7})", _read(file, 0, 4096), re.S)
    return int(struct.unpack(">d", match[1])[0]) if match else 0


def _ogg(file: IO[bytes], size: int) -> int:
    """Return the end of the last page. Only the pages state their lengths."""
    start = max(0, size - LONGEST_OGG_PAGE)
    tail = _read(file, start, LONGEST_OGG_PAGE)
    page = tail.rfind(b"OggS\0")
    if page < 0 or page + 27 > len(tail):
        return 0
    lengths = tail[page + 27 :][: tail[page + 26]]
    return start + page + 27 + tail[page + 26] + sum(lengths)


_READERS: dict[bytes, Callable[[IO[bytes], int], int]] = {
    rb"RIF[FX]....WAVE|FORM....AIF[FC]": _wav_or_aiff,
    rb"RIFF....AVI ": _avi,
    rb"(?:RF64|BW64)....WAVE": _wide(20, "little"),
    rb"riff\x2e\x91": _wide(16, "little"),  # Wave64
    rb"\.snd": _au,
    rb"caff": _caf,
    rb"....(?:ftyp|moov|mdat|wide|free)": _mp4,
    rb"\x1a\x45\xdf\xa3": _matroska,
    rb"\x30\x26\xb2\x75": _asf,
    rb"FLV\x01": _flv,
    rb"OggS": _ogg,
}


class _TruncatedFile(io.RawIOBase):
    """The first bytes of a file, as if there were no more."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self.file, self.length = file, length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            return self.file.seek(self.length + offset)
        return self.file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(max(0, min(len(buffer), self.length - self.file.tell())))
        buffer[: len(data)] = data
        return len(data)


def _mp3_extent(file: IO[bytes], size: int) -> tuple[int, int] | None:
    """Where the last frame ends, and where a Xing header says that it does, or else 0.

    FFmpeg would try to decode the padding or tags after it. The result is None for any
    other kind of file.
    """
    head, start = _read(file, 0, 10), 0
    if head.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))
    opening = _read(file, start, MP3_WINDOW)
    first = len(opening) - len(opening.lstrip(b"\0"))
    if not _run_end(opening, first):
        return None
    xing = _XING.search(opening, first, first + 56)
    stated = start + first + int.from_bytes(xing[1]) if xing else 0
    return min(size, next(_run_ends(file, size))), stated


def _run_ends(file: IO[bytes], size: int) -> Iterator[int]:
    """The end of each run of frames, from the last one backwards."""
    for place in reversed(range(0, size, MP3_WINDOW)):
        data = _read(file, place, 2 * MP3_WINDOW)
        for sync in reversed(list(_SYNC.finditer(data, 0, MP3_WINDOW + 2))):
            if end := _run_end(data, sync.start()):
                yield place + end


def _run_end(data: bytes, place: int) -> int | None:
    """Return the end of the MP3_RUN frames that start here, or None if there are none."""
    for _ in range(MP3_RUN):
        if not _SYNC.match(data, place) or (rate_number := data[place + 2] >> 2 & 3) == 3:
            return None
        version = data[place + 1] >> 3 & 3
        rate = (44_100, 48_000, 32_000)[rate_number] // {3: 1, 2: 2, 0: 4}[version]
        kilobits = _KILOBITS[version == 3][(data[place + 2] >> 4) - 1]
        padding = data[place + 2] >> 1 & 1
        place += (144_000 if version == 3 else 72_000) * kilobits // rate + padding
    return place
