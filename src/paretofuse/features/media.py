"""Reading the sound and the images of a clip with PyAV.

A clip is a file or a segment of one, and its times start at 0. The functions for extractors come
first, and the decoding that they share follows.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from heapq import heappop, heappush
from itertools import chain
from math import floor, inf
from typing import IO, Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

from paretofuse.corpus.formats import FORMATS_OF_GUESSED_LENGTH
from paretofuse.corpus.limits import CLIP_HOURS, FRAME_SIDE
from paretofuse.corpus.segments import WHOLE, Span, span_of, whole_of
from paretofuse.errors import ContentError, NoTrackError
from paretofuse.features.base import ClipExtractor
from paretofuse.features.containers import complete_media

Track = Literal["audio", "video"]
Pixels = Literal["gray", "rgb24"]
Image = NDArray[np.uint8]
Sound = NDArray[np.float32]
TimedFrames = Iterator[tuple[float, Any]]  # PyAV's frames, each after its time in seconds

# These state their samples and not their bytes, so only decoding shows that they break off.
FORMATS_OF_KNOWN_LENGTH = ("flac", "wv", "tta", "ape", "nistsphere")
SEEK_MARGINS = (0.5, 4, 30)  # seconds before a segment from which to try decoding
DEFAULT_FRAME_RATE = 25
MAX_REORDERED_FRAMES = 16  # in H.264 and H.265
TIMESTAMP_JITTER, LONGEST_DROPOUT = 0.1, 600  # seconds
TIMESTAMP_ROUNDING = 1e-3  # seconds, in Matroska
NEARLY_SQUARE = 0.01  # scaling to an even size leaves pixels off by this much
NO_FRAMES = "its video has no frames. Replace the file."
LOOKAHEAD_SECONDS = 10  # of sound that are heard before they are mixed
OPPOSITE = -0.8  # a channel whose correlation with the loudest is lower has inverted polarity


class SoundExtractor(ClipExtractor):
    """Base class of extractors whose files need a sound track."""

    def inspect(self, file: IO[bytes]) -> None:
        expect_track(file, "audio")


class VideoExtractor(ClipExtractor):
    """Base class of extractors whose files need a video track."""

    def inspect(self, file: IO[bytes]) -> None:
        expect_track(file, "video")


def expect_track(file: IO[bytes], kind: Track) -> None:
    """Raise ContentError unless the clip has a usable track of this kind."""
    with open_stream(file, kind):
        pass


def stated_seconds(file: IO[bytes]) -> float:
    """Return the length of the sound as its header gives it, or 0 if it gives none."""
    with open_stream(file, "audio") as stream:
        return seconds_into_clip(file, stated_length(stream))


def last_packet_end(file: IO[bytes], kind: Track) -> float:
    """Return where a track ends, in seconds. It may read the whole file, but decodes nothing."""
    with open_stream(file, kind) as stream:
        if (span := span_of(file)) and span.end < stated_length(stream):
            return span.end - span.start
        check_duration(seconds := seconds_into_clip(file, packets_end(stream)))
        return seconds


def native_rate(file: IO[bytes]) -> int:
    """Return the sample rate at which the sound is stored."""
    with open_stream(file, "audio") as stream:
        return int(stream.codec_context.sample_rate)


def sound_delay(file: IO[bytes]) -> float:
    """Return the seconds by which the sound starts after the file's first track."""
    with open_stream(file, "audio") as stream:
        start = float((stream.start_time or 0) * stream.time_base)
        return seconds_into_clip(file, start - start_timestamp(stream))


def read_sound(file: IO[bytes], rate: int) -> Sound:
    """Decode a clip's first sound track as mono.

    Parameters
    ----------
    file : binary file
        The audio or video file, or the segment, that an extractor was given.
    rate : int
        The sample rate to convert to, in Hz.

    Returns
    -------
    ndarray of float32, of shape (samples,)
        The mean of the channels, with full scale at 1.
    """
    if not span_of(file):
        last_packet_end(file, "audio")  # refuses a clip that is longer than its header says
    return np.concatenate([np.empty(0, np.float32), *_sound_chunks(file, rate)])


def sound_blocks(file: IO[bytes], rate: int, hop: int, overlap: int) -> Iterator[Sound]:
    """Yield the sound of `read_sound` in blocks, so that a long clip needs little memory.

    A block starts every `hop` samples, and shares `overlap` samples with the next.
    """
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
    """Yield times and upright images: of every frame, or the first in each 1/`rate` seconds."""
    last, display = -inf, _FrameRenderer(file, pixels)
    for time, frame in _clip_frames(file):
        slot = floor((time + TIMESTAMP_ROUNDING) * rate) if rate else time
        if slot > last:
            last = slot
            yield time, display.image(frame)


def read_frames(
    file: IO[bytes], choose: Callable[[int], list[int]], pixels: Pixels = "gray"
) -> list[Image]:
    """Return upright images at the positions that `choose` picks, given the number of frames."""
    with open_stream(file, "video") as stream:
        if span_of(file):
            seconds = seconds_into_clip(file, stated_length(stream))
            expected = round(seconds * (stream.guessed_rate or 0))
        else:
            expected = sum(packet.size > 0 for packet in stream.container.demux(stream))
    images, total = _decode(file, set(choose(expected)), pixels)
    if total != expected:  # an edit list or a damaged packet can hide frames
        images, total = _decode(file, set(choose(total)), pixels)
    return [images[position] for position in choose(total)]


def _clip_frames(file: IO[bytes]) -> Iterator[tuple[float, av.VideoFrame]]:
    span, has_frame = span_of(file), False
    for time, frame in decode_frames(file, "video"):
        if span and time + TIMESTAMP_ROUNDING >= span.end:
            break
        if not span or time + TIMESTAMP_ROUNDING >= span.start:
            has_frame = True
            yield time - (span or WHOLE).start, frame
    if not has_frame:
        raise ContentError("this segment holds no frame. Lengthen it." if span else NO_FRAMES)


def _decode(file: IO[bytes], wanted: set[int], pixels: Pixels) -> tuple[dict[int, Image], int]:
    images, total, display = {}, 0, _FrameRenderer(file, pixels)
    for total, (_, frame) in enumerate(_clip_frames(file), start=1):
        if total - 1 in wanted:
            images[total - 1] = display.image(frame)
    return images, total


class _FrameRenderer:
    """Shows a video's frames as a player does: with square pixels, turned and mirrored."""

    def __init__(self, file: IO[bytes], pixels: Pixels) -> None:
        with open_stream(file, "video") as stream:
            stretch = float(stream.sample_aspect_ratio or 1)
        self.stretch = stretch if abs(stretch - 1) > NEARLY_SQUARE else 1
        self.pixels = pixels
        self.matrix: list[int] = []

    def image(self, frame: av.VideoFrame) -> Image:
        """Convert a decoded frame to an upright array."""
        FRAME_SIDE.check(width := max(1, round(frame.width * self.stretch)))
        image = frame.to_ndarray(format=self.pixels, width=width)
        self.matrix = self.matrix or _display_matrix(frame)
        across, skew_down, skew_across, down = self.matrix
        if abs(skew_down) > abs(across):
            image, across, down = image.swapaxes(0, 1), skew_across, skew_down
        return image[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1].astype(np.uint8, "C")


def _display_matrix(frame: av.VideoFrame) -> list[int]:
    """The a, b, c and d that show the point (x, y) at (ax + cy, bx + dy)."""
    stated = frame.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return [1, 0, 0, 1]
    return np.frombuffer(bytes(stated), np.int32)[[0, 1, 3, 4]].tolist()


class Mixer:
    """Takes the mean of the channels, once those of opposite polarity are inverted.

    A miswired cable gives such a channel, and it would cancel the others. Polarity is judged at
    the file's own rate, since two microphones can be opposed in a narrow band by chance.
    """

    def __init__(self) -> None:
        self._to_floats = av.AudioResampler("flt")
        self._products: NDArray[np.float64] | None = None  # of each channel with each

    def observe(self, frame: av.AudioFrame) -> None:
        """Add a decoded frame to the running covariance of the channels."""
        if frame.layout.nb_channels > 1:
            for part in self._to_floats.resample(frame):
                samples = part.to_ndarray().reshape(part.samples, -1).astype(float)
                centred = samples - samples.mean(axis=0)
                before = 0 if self._products is None else self._products
                self._products = before + centred.T @ centred

    def mix(self, chunks: Iterator[Sound], rate: int) -> Iterator[Sound]:
        """Mix (samples, channels) chunks to mono. Their frames must pass through `observe`."""
        held, n_held = [], 0
        for chunk in chunks:
            held.append(chunk)
            n_held += len(chunk)
            if n_held >= LOOKAHEAD_SECONDS * rate or self._products is None:
                yield self._mean(np.concatenate(held))
                held, n_held = [], 0
        if held:
            yield self._mean(np.concatenate(held))

    def _mean(self, block: Sound) -> Sound:
        if self._products is not None:
            power = self._products.diagonal()
            opposite = self._products[power.argmax()] < OPPOSITE * np.sqrt(power * power.max())
            # The first channel keeps its sign, whichever is the loudest for now.
            block = np.where(opposite != opposite[0], -block, block)
        return np.asarray(block.mean(axis=1))


def _sound_chunks(file: IO[bytes], rate: int) -> Iterator[Sound]:
    frames = decode_frames(file, "audio")
    if not (first := next(frames, None)):
        return
    mixer, span = Mixer(), span_of(file)
    chunks = _resampled(chain([first], frames), rate, mixer)
    in_span = _cut(chunks, span, round(first[0] * rate), rate) if span else chunks
    yield from mixer.mix(in_span, rate)


def _cut(chunks: Iterator[Sound], span: Span, position: int, rate: int) -> Iterator[Sound]:
    """Yield the samples within a span. The chunks begin at the sample `position` of the file."""
    window = span.at(rate)
    for chunk in chunks:
        if window.stop is not None and position >= window.stop:
            return
        yield chunk[max(0, window.start - position) : window.stop and window.stop - position]
        position += len(chunk)
    span.expect_within(position / rate)


def _with_dropouts(frames: TimedFrames) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield each frame of sound with the seconds that the recorder lost before it."""
    due = None
    for time, frame in frames:
        lost = 0 if due is None else time - due
        if lost > LONGEST_DROPOUT:
            raise ContentError(f"its sound jumps from {due:.0f} to {time:.0f} s. Split it.")
        lost = lost if lost > TIMESTAMP_JITTER else 0
        due = (time if due is None else due + lost) + frame.samples / frame.sample_rate
        yield lost, frame


def _resampled(frames: TimedFrames, rate: int, mixer: Mixer) -> Iterator[Sound]:
    """Yield (samples, channels) chunks at this rate, with silence in place of dropouts."""
    # FFmpeg's own downmix is 3 dB louder than the mean, which would tell stereo from mono.
    resampler = av.AudioResampler("flt", rate=rate)
    for lost, frame in chain(_with_dropouts(frames), [(0, None)]):
        try:
            parts = resampler.resample(frame)
            if frame:
                with np.errstate(invalid="ignore"):  # infinite samples are refused below
                    mixer.observe(frame)
        except av.FFmpegError as error:
            raise ContentError(f"its sound cannot be resampled ({error.strerror}).") from None
        except ValueError:
            raise ContentError("its sound changes format midway. Convert it to wav.") from None
        if lost and frame:  # silence, so that the sound keeps time with the pictures
            yield np.zeros((round(lost * rate), frame.layout.nb_channels), np.float32)
        for part in parts:
            chunk = np.asarray(part.to_ndarray(), np.float32).reshape(part.samples, -1)
            if not np.isfinite(chunk).all():
                raise ContentError("its sound holds samples that are not numbers. Replace it.")
            yield chunk


@contextmanager
def open_stream(file: IO[bytes], kind: Track) -> Iterator[Any]:
    """Open a clip's first track of this kind, after checking its length."""
    with _first_stream(file, kind) as stream:
        try:
            _check_length(file, stated_length(stream))
        except ContentError:
            if stream.container.format.name not in FORMATS_OF_GUESSED_LENGTH:
                raise
            _check_length(file, packets_end(stream))
        else:
            yield stream
            return
    with _first_stream(file, kind) as stream:  # from its start again
        yield stream


def _check_length(file: IO[bytes], length: float) -> None:
    if length and (span := span_of(file)):
        span.expect_within(length)
    check_duration(seconds_into_clip(file, length))


@contextmanager
def _first_stream(file: IO[bytes], kind: Track) -> Iterator[Any]:
    """Open a file's first track of this kind, turning FFmpeg's errors into ContentError.

    All protocols are disabled, so that a playlist posing as a clip cannot make FFmpeg open other
    files or addresses.
    """
    options = {"protocol_whitelist": "none"}
    whole = complete_media(whole_of(file))
    if whole.read(12).endswith(b"WAVE"):
        # Or it spends 3 ms seeking a codec hidden in the samples.
        options["max_probe_packets"] = "1"
    whole.seek(0)
    try:
        with av.open(whole, "r", container_options=options) as container:
            streams = [track for track in getattr(container.streams, kind) if not _is_cover(track)]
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
    """Return whether a stream is an album cover or thumbnail, which FFmpeg lists as video."""
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def check_duration(seconds: float) -> None:
    """Refuse a clip that is longer than the limit."""
    CLIP_HOURS.check(seconds / 3600)


def stated_length(stream: Any) -> float:
    """Return the seconds that the container's header states, or 0."""
    return float((stream.container.duration or 0) / av.time_base)


def packets_end(stream: Any) -> float:
    """Return where a track really ends. It reads the whole file, but decodes nothing."""
    stamped = (packet for packet in stream.container.demux(stream) if packet.pts is not None)
    end = max((packet.pts + (packet.duration or 0) for packet in stamped), default=0)
    return float(end * stream.time_base) - start_timestamp(stream)


def seconds_into_clip(file: IO[bytes], time: float) -> float:
    """Convert a time in a file to a time in the clip, which may be a segment of that file."""
    span = span_of(file) or WHOLE
    return max(0, min(time, span.end) - span.start)


def start_timestamp(stream: Any) -> float:
    """Return the timestamp that a player shows as 0:00."""
    return float((stream.container.start_time or 0) / av.time_base)


def decode_frames(file: IO[bytes], kind: Track) -> TimedFrames:
    """Yield frames with their times in the file, from its start or shortly before a segment."""
    start = (span_of(file) or WHOLE).start
    for seek_to in [*(start - run_up for run_up in SEEK_MARGINS if run_up < start), 0]:
        with open_stream(file, kind) as stream:
            frames = _after_seeking(stream, seek_to, start) if seek_to else _frames(stream)
            if frames:
                timed = _timed(stream, frames)
                for time, frame in _in_order(stream, timed) if kind == "video" else timed:
                    check_duration(seconds_into_clip(file, time))  # the header may have been silent
                    yield time, frame
                return


def _after_seeking(stream: Any, seek_to: float, start: float) -> Iterator[Any] | None:
    """Seek, and return the frames from there on. It is None if the seek lands after `start`."""
    with suppress(av.FFmpegError, ContentError):
        offset = int((seek_to + start_timestamp(stream)) / stream.time_base)
        stream.container.seek(offset, stream=stream)
        first = next(frames := _frames(stream), None)
        if first is None or first.time is None or not getattr(first, "key_frame", True):
            return None
        if first.time - start_timestamp(stream) <= start:
            return chain([first], frames)
    return None


def _timed(stream: Any, frames: Iterator[Any]) -> TimedFrames:
    """Yield each frame with its time. One with no timestamp follows on from the one before."""
    due, zero, pace = 0.0, start_timestamp(stream), _frame_interval(stream)
    codec = stream.codec_context
    if (stream.container.format.name, codec.name) == ("avi", "h264") and codec.has_b_frames:
        zero += float(stream.time_base)  # AVI stores no times, and FFmpeg's guess is a tick late
    for frame in frames:
        time = due if frame.time is None else frame.time - zero
        if stream.type == "video":
            FRAME_SIDE.check(max(frame.width, frame.height))
        due = time + (pace if stream.type == "video" else frame.samples / frame.sample_rate)
        yield time, frame


def _frame_interval(stream: Any) -> float:
    return 1 / float(getattr(stream, "guessed_rate", None) or DEFAULT_FRAME_RATE)


def _in_order(stream: Any, timed: TimedFrames) -> TimedFrames:
    """Give a video's frames times that increase, so that none is taken for a repeat.

    A decoder returns frames in the order in which they are shown. Their times may be in the order
    in which they were stored, as in AVI, or may repeat.
    """
    pace, last = _frame_interval(stream), -inf
    codec = stream.codec_context
    depth = codec.has_b_frames * (MAX_REORDERED_FRAMES if codec.name in ("h264", "hevc") else 4)
    for time, frame in _with_sorted_times(_without_restarts(timed, pace), depth):
        last = time if time > last else last + pace / 2
        yield last, frame


def _without_restarts(timed: TimedFrames, pace: float) -> TimedFrames:
    """Keep the times running on where recordings were joined and their timestamps restart."""
    shift, latest = 0.0, -inf
    for time, frame in timed:
        if time + shift < latest - (MAX_REORDERED_FRAMES + 1) * pace:
            shift = latest + pace - time
        latest = max(latest, time + shift)
        yield time + shift, frame


def _with_sorted_times(timed: TimedFrames, depth: int) -> TimedFrames:
    times: list[float] = []
    frames = deque[Any]()
    for time, frame in timed:
        heappush(times, time)
        frames.append(frame)
        if len(frames) > depth:
            yield heappop(times), frames.popleft()
    yield from zip(sorted(times), frames, strict=True)


def _frames(stream: Any) -> Iterator[Any]:
    """Decode a stream, and refuse it if it ends early, which FFmpeg does not report."""
    end = 0
    for packet in stream.container.demux(stream):
        if packet.pts is not None:
            end = max(end, packet.pts + (packet.duration or 0) - (stream.start_time or 0))
        yield from packet.decode()
    name = stream.container.format.name
    if stream.duration and (name in FORMATS_OF_KNOWN_LENGTH or name.startswith("mov,")):
        actual, stated = float(end * stream.time_base), float(stream.duration * stream.time_base)
        # The edit list of an mp4 file makes its stated length inexact.
        if actual < (stated - 0.01 if name in FORMATS_OF_KNOWN_LENGTH else 0.9 * stated - 0.1):
            raise ContentError(
                f"it breaks off after {actual:.1f} of {stated:.1f} s. Copy it again."
            )
