"""Opening a media file with PyAV, and decoding a track's frames from any point on."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from heapq import heappop, heappush
from itertools import chain
from math import inf
from typing import IO, Any, Literal

import av

from paretofuse.corpus.formats import FORMATS_OF_GUESSED_LENGTH
from paretofuse.corpus.limits import CLIP_HOURS, FRAME_SIDE
from paretofuse.corpus.segments import WHOLE, span_of, whole_of
from paretofuse.errors import ContentError, NoTrackError
from paretofuse.features.containers import whole_media

Track = Literal["audio", "video"]

# These state their samples and not their bytes, so only decoding shows that they break off.
FORMATS_OF_KNOWN_LENGTH = ("flac", "wv", "tta", "ape", "nistsphere")
RUN_UPS = (0.5, 4, 30)  # seconds before a segment from which to try decoding
USUAL_FRAME_RATE = 25
MOST_REORDERED_FRAMES = 16  # in H.264 and H.265


@contextmanager
def stream_of(file: IO[bytes], kind: Track) -> Iterator[Any]:
    with _first_stream(file, kind) as stream:
        try:
            _expect_to_fit(file, stated_length(stream))
        except ContentError:
            if stream.container.format.name not in FORMATS_OF_GUESSED_LENGTH:
                raise
            _expect_to_fit(file, packets_end(stream))
        else:
            yield stream
            return
    with _first_stream(file, kind) as stream:  # from its start again
        yield stream


def _expect_to_fit(file: IO[bytes], length: float) -> None:
    if length and (span := span_of(file)):
        span.expect_within(length)
    expect_short(own_share(file, length))


@contextmanager
def _first_stream(file: IO[bytes], kind: Track) -> Iterator[Any]:
    # A playlist posing as a clip must not make FFmpeg open other files or addresses.
    options = {"protocol_whitelist": "none"}
    whole = whole_media(whole_of(file))
    if whole.read(12).endswith(b"WAVE"):
        # Or it spends 3 ms seeking a codec hidden in the samples.
        options["max_probe_packets"] = "1"
    whole.seek(0)
    try:
        with av.open(whole, "r", container_options=options) as container:
            streams = [each for each in getattr(container.streams, kind) if not _is_cover(each)]
            if not container.streams.audio and not container.streams.video:
                raise ContentError("it holds neither sound nor video. Replace the file.")
            if not streams:
                raise NoTrackError(f"it has no {kind} track.")
            if (codec := streams[0].codec_context) is None:
                raise ContentError(f"its {kind} codec is unknown. Convert the file.")
            if kind == "video":
                FRAME_SIDE.check(max(codec.width, codec.height))
                codec.thread_count = 1
            yield streams[0]
    except (av.FFmpegError, OSError) as error:
        raise ContentError(f"it cannot be decoded ({error.strerror}). Replace the file.") from None


def _is_cover(stream: Any) -> bool:
    """FFmpeg lists an album's cover or a thumbnail as a video of one frame."""
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def expect_short(seconds: float) -> None:
    CLIP_HOURS.check(seconds / 3600)


def stated_length(stream: Any) -> float:
    return float((stream.container.duration or 0) / av.time_base)


def packets_end(stream: Any) -> float:
    """Where a track really ends. It reads the whole file, but decodes nothing."""
    stamped = (packet for packet in stream.container.demux(stream) if packet.pts is not None)
    end = max((packet.pts + (packet.duration or 0) for packet in stamped), default=0)
    return float(end * stream.time_base) - origin(stream)


def own_share(file: IO[bytes], time: float) -> float:
    """The seconds of this clip, which may be a segment, that lie before a time in its file."""
    span = span_of(file) or WHOLE
    return max(0, min(time, span.end) - span.start)


def origin(stream: Any) -> float:
    """The timestamp that a player shows as 0:00."""
    return float((stream.container.start_time or 0) / av.time_base)


def decoded(file: IO[bytes], kind: Track) -> Iterator[tuple[float, Any]]:
    """Frames with their times in the file, from the start or from a little before a segment."""
    start = (span_of(file) or WHOLE).start
    for seek_to in [*(start - run_up for run_up in RUN_UPS if run_up < start), 0]:
        with stream_of(file, kind) as stream:
            frames = _after_seeking(stream, seek_to, start) if seek_to else _frames(stream)
            if frames:
                timed = _timed(stream, frames)
                for time, frame in _in_order(stream, timed) if kind == "video" else timed:
                    expect_short(own_share(file, time))  # the header may have been silent
                    yield time, frame
                return


def _after_seeking(stream: Any, seek_to: float, start: float) -> Iterator[Any] | None:
    """None if it lands too late, as it can in a file with no index of its key frames."""
    with suppress(av.FFmpegError, ContentError):
        stream.container.seek(int((seek_to + origin(stream)) / stream.time_base), stream=stream)
        first = next(frames := _frames(stream), None)
        if first is None or first.time is None or not getattr(first, "key_frame", True):
            return None
        if first.time - origin(stream) <= start:
            return chain([first], frames)
    return None


def _timed(stream: Any, frames: Iterator[Any]) -> Iterator[tuple[float, Any]]:
    """A frame with no timestamp follows on from the one before."""
    due, zero, pace = 0.0, origin(stream), _pace(stream)
    codec = stream.codec_context
    if (stream.container.format.name, codec.name) == ("avi", "h264") and codec.has_b_frames:
        zero += float(stream.time_base)  # AVI stores no times, and FFmpeg's guess is a tick late
    for frame in frames:
        time = due if frame.time is None else frame.time - zero
        if stream.type == "video":
            FRAME_SIDE.check(max(frame.width, frame.height))
        due = time + (pace if stream.type == "video" else frame.samples / frame.sample_rate)
        yield time, frame


def _pace(stream: Any) -> float:
    return 1 / float(getattr(stream, "guessed_rate", None) or USUAL_FRAME_RATE)


def _in_order(stream: Any, timed: Iterator[tuple[float, Any]]) -> Iterator[tuple[float, Any]]:
    """Give a video's frames times that increase, so that none is taken for a repeat.

    A decoder returns frames in the order in which they are shown. Their times may be in the order
    in which they were stored, as in AVI, or may repeat.
    """
    pace, last = _pace(stream), -inf
    codec = stream.codec_context
    depth = codec.has_b_frames * (MOST_REORDERED_FRAMES if codec.name in ("h264", "hevc") else 4)
    for time, frame in _with_sorted_times(_without_restarts(timed, pace), depth):
        last = time if time > last else last + pace / 2
        yield last, frame


def _without_restarts(
    timed: Iterator[tuple[float, Any]], pace: float
) -> Iterator[tuple[float, Any]]:
    """Where recordings were joined end to end, each one's times start anew."""
    shift, latest = 0.0, -inf
    for time, frame in timed:
        if time + shift < latest - (MOST_REORDERED_FRAMES + 1) * pace:
            shift = latest + pace - time
        latest = max(latest, time + shift)
        yield time + shift, frame


def _with_sorted_times(
    timed: Iterator[tuple[float, Any]], depth: int
) -> Iterator[tuple[float, Any]]:
    times: list[float] = []
    frames = deque[Any]()
    for time, frame in timed:
        heappush(times, time)
        frames.append(frame)
        if len(frames) > depth:
            yield heappop(times), frames.popleft()
    yield from zip(sorted(times), frames, strict=True)


def _frames(stream: Any) -> Iterator[Any]:
    """Decode a stream. FFmpeg takes the end of a half-copied file for the end of the clip."""
    end = 0
    for packet in stream.container.demux(stream):
        if packet.pts is not None:
            end = max(end, packet.pts + (packet.duration or 0) - (stream.start_time or 0))
        yield from packet.decode()
    name = stream.container.format.name
    if stream.duration and (name in FORMATS_OF_KNOWN_LENGTH or name.startswith("mov,")):
        found, stated = float(end * stream.time_base), float(stream.duration * stream.time_base)
        # The edit list of an mp4 file makes its stated length inexact.
        if found < (stated - 0.01 if name in FORMATS_OF_KNOWN_LENGTH else 0.9 * stated - 0.1):
            raise ContentError(f"it breaks off after {found:.1f} of {stated:.1f} s. Copy it again.")
