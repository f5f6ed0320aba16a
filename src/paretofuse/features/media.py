"""Decoding sound and video with PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

from paretofuse.errors import ContentError, NoTrackError

Image = NDArray[np.uint8]

FORMATS_OF_KNOWN_LENGTH = ("mov,", "flac")  # the headers of others may hold a mere estimate


@contextmanager
def stream_of(file: IO[bytes], kind: Literal["audio", "video"]) -> Iterator[Any]:
    file.seek(0)
    try:
        # A playlist posing as a clip must not make FFmpeg open other files or addresses.
        options = {"protocol_whitelist": "none"}
        with av.open(file, "r", container_options=options) as container:
            streams = getattr(container.streams, kind)
            if not container.streams.audio and not container.streams.video:
                raise ContentError("it holds neither sound nor video. Replace the file.")
            if not streams:
                raise NoTrackError(f"it has no {kind} track.")
            if streams[0].codec_context is None:
                raise ContentError(f"its {kind} codec is unknown. Convert the file.")
            yield streams[0]
    except (av.FFmpegError, OSError) as error:
        raise ContentError(f"it cannot be decoded ({error.strerror}). Replace the file.") from None


def stated_seconds(file: IO[bytes]) -> float:
    """The length of the sound as its header gives it; 0 if it gives none."""
    with stream_of(file, "audio") as stream:
        return float((stream.container.duration or 0) / av.time_base)


def read_sound(file: IO[bytes], rate: int) -> NDArray[np.float32]:
    """The first sound track at this rate, as the mean of its channels."""
    chunks = [np.empty(0, np.float32)]
    with stream_of(file, "audio") as stream:
        # FFmpeg's own downmix is 3 dB louder than the mean, which would tell stereo from mono.
        resampler = av.AudioResampler("flt", rate=rate)

        def add(frame: av.AudioFrame | None) -> None:
            for part in resampler.resample(frame):
                chunks.append(part.to_ndarray().reshape(part.samples, -1).mean(axis=1))

        try:
            for frame in _frames(stream):
                add(frame)
        except av.FFmpegError:
            raise
        except ValueError:
            raise ContentError("its sound changes format midway. Convert it to wav.") from None
        add(None)
    return np.concatenate(chunks)


def read_frames(file: IO[bytes], choose: Callable[[int], list[int]]) -> list[Image]:
    """Upright grey images at the positions that `choose` picks, given the number of frames."""
    with stream_of(file, "video") as stream:
        expected = sum(packet.size > 0 for packet in stream.container.demux(stream))
    images, total = _decode(file, set(choose(expected)))
    if total == 0:
        raise ContentError("its video has no frames. Replace the file.")
    if total != expected:  # an edit list or a damaged packet can hide frames
        images, total = _decode(file, set(choose(total)))
    return [images[position] for position in choose(total)]


def _frames(stream: Any) -> Iterator[Any]:
    """Decode a stream. FFmpeg takes the end of a half-copied file for the end of the clip."""
    end = 0
    for packet in stream.container.demux(stream):
        if packet.pts is not None:
            end = max(end, packet.pts + (packet.duration or 0) - (stream.start_time or 0))
        yield from packet.decode()
    if stream.duration and stream.container.format.name.startswith(FORMATS_OF_KNOWN_LENGTH):
        found, stated = float(end * stream.time_base), float(stream.duration * stream.time_base)
        if found < 0.9 * stated - 0.1:
            raise ContentError(f"it breaks off after {found:.1f} of {stated:.1f} s. Copy it again.")


def _decode(file: IO[bytes], wanted: set[int]) -> tuple[dict[int, Image], int]:
    images, total = {}, 0
    with stream_of(file, "video") as stream:
        stream.codec_context.thread_count = 1
        for total, frame in enumerate(_frames(stream), start=1):
            if total - 1 in wanted:
                grey = frame.to_ndarray(format="gray")
                images[total - 1] = np.rot90(grey, round(frame.rotation / 90)).copy()
    return images, total
