"""How long a recording lasts. Event detection lays its clock by this, whatever it extracts."""

from contextlib import suppress
from dataclasses import dataclass
from typing import IO, get_args

import numpy as np

from paretofuse.corpus.signals import clip_channels
from paretofuse.errors import NoTrackError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features


@dataclass
class Duration(ClipExtractor):
    """Extract a recording's length in seconds, from its longest track or channel."""

    of: str
    sample_rate: float | None

    def inspect(self, file: IO[bytes]) -> None:
        if self.of == "media":
            media.expect_track(file, "audio")
        else:
            self.extract(file)

    def extract(self, file: IO[bytes]) -> Features:
        if self.of == "media":
            ends = []
            for kind in get_args(media.Track):
                with suppress(NoTrackError):
                    ends.append(media.last_packet_end(file, kind))
        else:
            ends = [each.seconds for each in clip_channels(file, self.sample_rate).values()]
        return Features(np.array([max(ends, default=0)], np.float32), ["seconds"])
