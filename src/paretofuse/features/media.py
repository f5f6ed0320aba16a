"""Decoding sound and video with PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from math import floor
from typing import IO, Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

from paretofuse.errors import ContentError, NoTrackError

Image = NDArray[np.uint8]
Track = Literal["audio", "video"]
Sound = NDArray[np.float32]
Pixels = Literal["gray", "rgb24"]

FORMATS_OF_KNOWN_LENGTH = ("mov,", "flac")  # the headers of others may hold a mere estimate
TIMESTAMP_JITTER, LONGEST_DROPOUT = 0.1, 600  # seconds
TIMESTAMP_ROUNDING = 1e-3  # seconds, in Matroska
NO_FRAMES = "its video has no frames. Replace the file."


@contextmanager
def stream_of(file: IO[bytes], kind: Track) -> Iterator[Any]:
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


def expect_track(file: IO[bytes], kind: Track) -> None:
    with stream_of(file, kind):
        pass


def stated_seconds(file: IO[bytes]) -> float:
    """The length of the sound as its header gives it; 0 if it gives none."""
    with stream_of(file, "audio") as stream:
        return float((stream.container.duration or 0) / av.time_base)


def last_packet_end(file: IO[bytes], kind: Track) -> float:
    """Where a track ends, in seconds. It reads the whole file, but decodes nothing."""
    with stream_of(file, kind) as stream:
        stamped = (packet for packet in stream.container.demux(stream) if packet.pts is not None)
        end = max((packet.pts + (packet.duration or 0) for packet in stamped), default=0)
        return float(end * stream.time_base) - _origin(stream)


def native_rate(file: IO[bytes]) -> int:
    with stream_of(file, "audio") as stream:
        return int(stream.codec_context.sample_rate)


def sound_delay(file: IO[bytes]) -> float:
    """The seconds by which the sound starts after the file's first track."""
    with stream_of(file, "audio") as stream:
        return max(0, float((stream.start_time or 0) * stream.time_base) - _origin(stream))


def read_sound(file: IO[bytes], rate: int) -> Sound:
    """The first sound track at this rate, as the mean of its channels."""
    return np.concatenate([np.empty(0, np.float32), *_sound_chunks(file, rate)])


def sound_blocks(file: IO[bytes], rate: int, hop: int, overlap: int) -> Iterator[Sound]:
    """The same sound in blocks that start every `hop` samples, so that an hour fits in memory."""
    held, n_held = [np.empty(0, np.float32)], 0
    for chunk in _sound_chunks(file, rate):
        held.append(chunk)
        n_held += len(chunk)
        while n_held > hop + overlap:
            sound = np.concatenate(held)
            yield sound[: hop + overlap]
            held, n_held = [sound[hop:]], n_held - hop
    yield np.concatenate(held)


def timed_frames(
    file: IO[bytes], rate: float | None, pixels: Pixels = "gray"
) -> Iterator[tuple[float, Image]]:
    """Upright images with their times: all, or the first in each 1/`rate` of a second."""
    last = -np.inf
    with stream_of(file, "video") as stream:
        stream.codec_context.thread_count = 1
        origin, nominal_rate = _origin(stream), float(stream.guessed_rate or 25)
        for number, frame in enumerate(_frames(stream)):
            time = number / nominal_rate if frame.time is None else frame.time - origin
            slot = floor((time + TIMESTAMP_ROUNDING) * rate) if rate else time
            if slot > last:
                last = slot
                yield time, _upright(frame, pixels)
    if last == -np.inf:
        raise ContentError(NO_FRAMES)


def read_frames(
    file: IO[bytes], choose: Callable[[int], list[int]], pixels: Pixels = "gray"
) -> list[Image]:
    """Upright images at the positions that `choose` picks, given the number of frames."""
    with stream_of(file, "video") as stream:
        expected = sum(packet.size > 0 for packet in stream.container.demux(stream))
    images, total = _decode(file, set(choose(expected)), pixels)
    if total == 0:
        raise ContentError(NO_FRAMES)
    if total != expected:  # an edit list or a damaged packet can hide frames
        images, total = _decode(file, set(choose(total)), pixels)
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


def _decode(file: IO[bytes], wanted: set[int], pixels: Pixels) -> tuple[dict[int, Image], int]:
    images, total = {}, 0
    with stream_of(file, "video") as stream:
        stream.codec_context.thread_count = 1
        for total, frame in enumerate(_frames(stream), start=1):
            if total - 1 in wanted:
                images[total - 1] = _upright(frame, pixels)
    return images, total


def _upright(frame: av.VideoFrame, pixels: Pixels) -> Image:
    return np.rot90(frame.to_ndarray(format=pixels), round(frame.rotation / 90)).astype(
        np.uint8, "C"
    )


def _origin(stream: Any) -> float:
    """The timestamp that a player shows as 0:00."""
    return float((stream.container.start_time or 0) / av.time_base)


def _with_dropouts(stream: Any) -> Iterator[tuple[float, av.AudioFrame]]:
    """Each frame of sound, after the seconds that the recorder lost before it."""
    due = None
    for frame in _frames(stream):
        lost = 0 if due is None or frame.time is None else frame.time - due
        if lost > LONGEST_DROPOUT:
            raise ContentError(f"its sound jumps from {due:.0f} to {frame.time:.0f} s. Split it.")
        lost = lost if lost > TIMESTAMP_JITTER else 0
        due = (frame.time or 0 if due is None else due + lost) + frame.samples / frame.sample_rate
        yield lost, frame


def _sound_chunks(file: IO[bytes], rate: int) -> Iterator[Sound]:
    with stream_of(file, "audio") as stream:
        # FFmpeg's own downmix is 3 dB louder than the mean, which would tell stereo from mono.
        resampler = av.AudioResampler("flt", rate=rate)
        for lost, frame in chain(_with_dropouts(stream), [(0, None)]):
            if lost:  # silence, so that the sound keeps time with the pictures
                yield np.zeros(round(lost * rate), np.float32)
            try:
                parts = resampler.resample(frame)
            except av.FFmpegError:
                raise
            except ValueError:
                raise ContentError("its sound changes format midway. Convert it to wav.") from None
            for part in parts:
                chunk = part.to_ndarray().reshape(part.samples, -1).mean(axis=1)
                if not np.isfinite(chunk).all():
                    raise ContentError(
                        "its sound holds samples that are not numbers. Replace the file."
                    )
                yield chunk
