"""The sound and the pictures of a clip, which is a file or a segment. Its times start at 0."""

from collections.abc import Callable, Iterator
from itertools import chain
from math import floor, inf
from typing import IO, Any, Literal

import av
import numpy as np
from numpy.typing import NDArray

from paretofuse.corpus.limits import FRAME_SIDE
from paretofuse.corpus.segments import WHOLE, Span, span_of
from paretofuse.errors import ContentError
from paretofuse.features.base import ClipExtractor
from paretofuse.features.decoding import (
    Track,
    decoded,
    expect_short,
    origin,
    own_share,
    packets_end,
    stated_length,
    stream_of,
)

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
