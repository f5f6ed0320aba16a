"""What a manifest's times mean for its files: segments of them, or clips that are cut already."""

from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

import numpy as np

from paretofuse.corpus.formats import content
from paretofuse.corpus.segments import OVERHANG, Span
from paretofuse.errors import ContentError
from paretofuse.store import files
from paretofuse.values import Floats

MOST_FILES_MEASURED = 10
FEWEST_MISFITS = 3  # one or two times that miss their files are more likely to be mistakes
SAME_LENGTH = 0.1  # seconds; lossy codecs pad a clip
LONGEST_PLAUSIBLE = 50  # seconds; a longer misfit may be in milliseconds or samples
FORMATS_OF_GUESSED_LENGTH = ("mp3", "aac", "ac3")  # from the bit rate of their first frames


class FileTiming(NamedTuple):
    """Each value is None where the file does not state it."""

    seconds: float | None = None
    samples: float | None = None  # a second
    frames: float | None = None  # a second


def are_cut_already(urls: Sequence[str | None], spans: Sequence[Span]) -> bool:
    """Whether the times are places in source recordings, from which the files were cut.

    Each file must be listed once. A few are measured, and one that holds its segment settles it.
    """
    listed = sorted((u, span) for u, span in zip(urls, spans, strict=True) if u and span.start)
    n_misfits, is_proven = 0, False
    for url, (start, end) in listed[:: len(listed) // MOST_FILES_MEASURED + 1]:
        if not (timing := _timing(url)) or (length := timing.seconds) is None:
            continue
        is_outside = start >= length or length + OVERHANG < end < np.inf
        if any(abs((end - start) * unit - length) <= SAME_LENGTH for unit in (1, 1e-3)):
            is_proven |= is_outside
            n_misfits += end > length + SAME_LENGTH
        elif is_outside and end - start < LONGEST_PLAUSIBLE:
            n_misfits += 1
        else:
            return False
    return is_proven or n_misfits >= FEWEST_MISFITS


def rates_of(urls: Sequence[str | None], unit: str) -> Floats:
    """The "samples" or "frames" a second of each file."""
    rates = {}
    for url in dict.fromkeys(urls):
        timing = _timing(url) if url else None
        # A missing file is reported later, together with all the others.
        rates[url] = getattr(timing, unit) if timing else 1
        if not rates[url]:
            raise ContentError(
                f"its times count {unit}, but {url} has no rate of {unit}. Give them in seconds."
            )
    return np.array([rates[url] for url in urls], float)


def _timing(url: str) -> FileTiming | None:
    """None if there is no such file."""
    if not files.entry(url):
        return None
    with files.opened(url) as file:
        return _media_timing(file) or _signal_timing(file)


def _media_timing(file: IO[bytes]) -> FileTiming | None:
    import av  # slow to import, and few manifests need it

    options = {"protocol_whitelist": "none"}  # so that a playlist cannot open other addresses
    with suppress(av.FFmpegError, OSError), av.open(file, "r", container_options=options) as media:
        sound = [stream for stream in media.streams.audio if stream.codec_context]
        video = [stream for stream in media.streams.video if stream.codec_context]
        seconds = (media.duration or 0) / av.time_base
        if sound and media.format.name in FORMATS_OF_GUESSED_LENGTH:
            ticks = sum(packet.duration or 0 for packet in media.demux(sound[0]))
            seconds = float(ticks * (sound[0].time_base or 0))
        if sound or video:
            return FileTiming(
                seconds or None,
                sound[0].codec_context.sample_rate if sound else None,
                float(video[0].guessed_rate or 0) if video else None,
            )
    return None


def _signal_timing(file: IO[bytes]) -> FileTiming:
    from paretofuse.corpus.signals import read_channels  # slow to import

    with suppress(ContentError):
        for channel in read_channels(content(file), None).values():
            return FileTiming(len(channel.values) / channel.rate, channel.rate, channel.rate)
    return FileTiming()
