"""The sound and the pictures of a clip, which is a file or a segment. Its times start at 0."""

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


Image = NDArray[np.uint8]
Pixels = Literal["gray", "rgb24"]

TIMESTAMP_JITTER, LONGEST_DROPOUT = 0.1, 600  # seconds
TIMESTAMP_ROUNDING = 1e-3  # seconds, in Matroska
NEARLY_SQUARE = 0.01  # scaling to an even size leaves pixels off by this much
NO_FRAMES = "its video has no frames. Replace the file."

Sound = NDArray[np.float32]

SECONDS_AHEAD = 10  # of sound that are heard before they are mixed
OPPOSITE = -0.8  # a channel whose correlation with the loudest is lower has inverted polarity


class SoundExtractor(ClipExtractor):
    """An extractor whose files need a sound track."""

    def inspect(self, file: IO[bytes]) -> None:
        expect_track(file, "audio")


class VideoExtractor(ClipExtractor):
    """An extractor whose files need a video track."""

    def inspect(self, file: IO[bytes]) -> None:
        expect_track(file, "video")


def expect_track(file: IO[bytes], kind: Track) -> None:
    with stream_of(file, kind):
        pass


def stated_seconds(file: IO[bytes]) -> float:
    """The length of the sound as its header gives it; 0 if it gives none."""
    with stream_of(file, "audio") as stream:
        return own_share(file, stated_length(stream))


def last_packet_end(file: IO[bytes], kind: Track) -> float:
    """Where a track ends, in seconds. It may read the whole file, but decodes nothing."""
    with stream_of(file, kind) as stream:
        if (span := span_of(file)) and span.end < stated_length(stream):
            return span.end - span.start
        expect_short(seconds := own_share(file, packets_end(stream)))
        return seconds


def native_rate(file: IO[bytes]) -> int:
    with stream_of(file, "audio") as stream:
        return int(stream.codec_context.sample_rate)


def sound_delay(file: IO[bytes]) -> float:
    """The seconds by which the sound starts after the file's first track."""
    with stream_of(file, "audio") as stream:
        return own_share(file, float((stream.start_time or 0) * stream.time_base) - origin(stream))


def read_sound(file: IO[bytes], rate: int) -> Sound:
    """The first sound track at this rate, as the mean of its channels."""
    if not span_of(file):
        last_packet_end(file, "audio")  # refuses a clip that is longer than its header says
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
    last, display = -inf, _Display(file, pixels)
    for time, frame in _own_frames(file):
        slot = floor((time + TIMESTAMP_ROUNDING) * rate) if rate else time
        if slot > last:
            last = slot
            yield time, display.image(frame)


def read_frames(
    file: IO[bytes], choose: Callable[[int], list[int]], pixels: Pixels = "gray"
) -> list[Image]:
    """Upright images at the positions that `choose` picks, given the number of frames."""
    with stream_of(file, "video") as stream:
        if span_of(file):
            expected = round(own_share(file, stated_length(stream)) * (stream.guessed_rate or 0))
        else:
            expected = sum(packet.size > 0 for packet in stream.container.demux(stream))
    images, total = _decode(file, set(choose(expected)), pixels)
    if total != expected:  # an edit list or a damaged packet can hide frames
        images, total = _decode(file, set(choose(total)), pixels)
    return [images[position] for position in choose(total)]


def _own_frames(file: IO[bytes]) -> Iterator[tuple[float, av.VideoFrame]]:
    span, found = span_of(file), False
    for time, frame in decoded(file, "video"):
        if span and time + TIMESTAMP_ROUNDING >= span.end:
            break
        if not span or time + TIMESTAMP_ROUNDING >= span.start:
            found = True
            yield time - (span or WHOLE).start, frame
    if not found:
        raise ContentError("this segment holds no frame. Lengthen it." if span else NO_FRAMES)


def _decode(file: IO[bytes], wanted: set[int], pixels: Pixels) -> tuple[dict[int, Image], int]:
    images, total, display = {}, 0, _Display(file, pixels)
    for total, (_, frame) in enumerate(_own_frames(file), start=1):
        if total - 1 in wanted:
            images[total - 1] = display.image(frame)
    return images, total


class _Display:
    """Shows a video's frames as a player does: with square pixels, turned and mirrored."""

    def __init__(self, file: IO[bytes], pixels: Pixels) -> None:
        with stream_of(file, "video") as stream:
            stretch = float(stream.sample_aspect_ratio or 1)
        self.stretch = stretch if abs(stretch - 1) > NEARLY_SQUARE else 1
        self.pixels = pixels
        self.matrix: list[int] = []

    def image(self, frame: av.VideoFrame) -> Image:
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
    return list(np.frombuffer(bytes(stated), np.int32)[[0, 1, 3, 4]].tolist())


class Mixer:
    """Takes the mean of the channels, once those of opposite polarity are inverted.

    A miswired cable gives such a channel, and it would cancel the others. Polarity is judged at
    the file's own rate, since two microphones can be opposed in a narrow band by chance.
    """

    def __init__(self) -> None:
        self._to_floats = av.AudioResampler("flt")
        self._products: NDArray[np.float64] | None = None  # of each channel with each

    def hear(self, frame: av.AudioFrame) -> None:
        """Take note of a frame as it was decoded."""
        if frame.layout.nb_channels > 1:
            for part in self._to_floats.resample(frame):
                samples = part.to_ndarray().reshape(part.samples, -1).astype(float)
                centred = samples - samples.mean(axis=0)
                before = 0 if self._products is None else self._products
                self._products = before + centred.T @ centred

    def mixed(self, chunks: Iterator[Sound], rate: int) -> Iterator[Sound]:
        """Mix chunks of (samples, channels), whose frames are heard while they are made."""
        held, n_held = [], 0
        for chunk in chunks:
            held.append(chunk)
            n_held += len(chunk)
            if n_held >= SECONDS_AHEAD * rate or self._products is None:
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
    frames = decoded(file, "audio")
    if not (first := next(frames, None)):
        return
    mixer, span = Mixer(), span_of(file)
    chunks = _resampled(chain([first], frames), rate, mixer)
    own = _cut(chunks, span, round(first[0] * rate), rate) if span else chunks
    yield from mixer.mixed(own, rate)


def _cut(chunks: Iterator[Sound], span: Span, position: int, rate: int) -> Iterator[Sound]:
    """`position` is that of the chunks' first sample in the file."""
    own = span.at(rate)
    for chunk in chunks:
        if own.stop is not None and position >= own.stop:
            return
        yield chunk[max(0, own.start - position) : own.stop and own.stop - position]
        position += len(chunk)
    span.expect_within(position / rate)


def _with_dropouts(frames: Iterator[tuple[float, Any]]) -> Iterator[tuple[float, av.AudioFrame]]:
    """Each frame of sound, after the seconds that the recorder lost before it."""
    due = None
    for time, frame in frames:
        lost = 0 if due is None else time - due
        if lost > LONGEST_DROPOUT:
            raise ContentError(f"its sound jumps from {due:.0f} to {time:.0f} s. Split it.")
        lost = lost if lost > TIMESTAMP_JITTER else 0
        due = (time if due is None else due + lost) + frame.samples / frame.sample_rate
        yield lost, frame


def _resampled(frames: Iterator[tuple[float, Any]], rate: int, mixer: Mixer) -> Iterator[Sound]:
    """Chunks of (samples, channels)."""
    # FFmpeg's own downmix is 3 dB louder than the mean, which would tell stereo from mono.
    resampler = av.AudioResampler("flt", rate=rate)
    for lost, frame in chain(_with_dropouts(frames), [(0, None)]):
        try:
            parts = resampler.resample(frame)
            if frame:
                with np.errstate(invalid="ignore"):  # infinite samples are refused below
                    mixer.hear(frame)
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
