"""How long a recording lasts. Event detection lays its clock by this, whatever it extracts."""

from contextlib import suppress
from typing import IO

import numpy as np

from paretofuse.corpus.signals import clip_channels
from paretofuse.errors import NoTrackError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.decoding import Track

TRACKS: tuple[Track, ...] = ("audio", "video")


class Duration(ClipExtractor):
    def __init__(self, of: str, sample_rate: float | None) -> None:
        self.of = of
        self.sample_rate = sample_rate

    def inspect(self, file: IO[bytes]) -> None:
        if self.of == "media":
            media.expect_track(file, "audio")
        else:
            self.extract(file)

    def extract(self, file: IO[bytes]) -> Features:
        if self.of == "media":
            ends = []
            for kind in TRACKS:
                with suppress(NoTrackError):
                    ends.append(media.last_packet_end(file, kind))
        else:
            channels = clip_channels(file, self.sample_rate).values()
            ends = [len(channel.values) / channel.rate for channel in channels]
        return Features(np.array([max(ends, default=0)], np.float32), ["seconds"])
