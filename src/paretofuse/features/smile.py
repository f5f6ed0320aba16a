"""openSMILE's features of a clip's sound: its functionals, or its descriptors frame by frame."""

import warnings
from functools import cached_property
from typing import IO, Any

import numpy as np

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import Sound
from paretofuse.values import Floats

LOUDEST = 32767 / 32768  # openSMILE converts to 16 bits, where 1.0 wraps round to -1
SURELY_LONG_ENOUGH = 0.25  # seconds
FRAME_HOP = 0.01  # seconds, in every stock set
BLOCK_SECONDS, MARGIN_SECONDS = 60, 2


class OpenSmile(ClipExtractor):
    level = "func"

    def __init__(self, feature_set: str, sample_rate: int) -> None:
        self.feature_set = feature_set
        self.sample_rate = sample_rate

    def inspect(self, file: IO[bytes]) -> None:
        # The shortest usable clip differs by set, so openSMILE itself judges the doubtful ones.
        if media.stated_seconds(file) < SURELY_LONG_ENOUGH:
            self.extract(file)

    def extract(self, file: IO[bytes]) -> Features | None:
        sound = media.read_sound(file, self.sample_rate)
        values = self._process(sound)[0][0]
        if np.isnan(values).all():
            raise ContentError(
                f"its sound lasts {len(sound) / self.sample_rate * 1000:.0f} ms, too short for "
                f"openSMILE's {self.feature_set}. Use a longer clip, or remove its row."
            )
        return Features(values, self._smile.feature_names)

    def _process(self, sound: Sound) -> tuple[Floats, Floats]:
        """(frames, features), and the middle of each frame. Too short a sound gives NaN."""
        with warnings.catch_warnings(action="ignore"):  # "too short", which the callers handle
            table = self._smile.process_signal(sound.clip(-1, LOUDEST), self.sample_rate)
        starts, ends = (table.index.get_level_values(at).total_seconds() for at in ("start", "end"))
        values = table.to_numpy(np.float32)
        # openSMILE's stamps on the last frames are not to be trusted, but its hop is constant.
        middles = (ends[0] - starts[0]) / 2 + FRAME_HOP * np.arange(len(values))
        return np.where(np.isfinite(values), values, np.nan), middles

    @cached_property
    def _smile(self) -> Any:
        import opensmile  # slow to import, and `inspect` seldom needs it

        with warnings.catch_warnings(action="ignore"):  # the older sets warn that they are old
            return opensmile.Smile(opensmile.FeatureSet[self.feature_set], self.level)


class Descriptors(OpenSmile):
    level = "lld"

    def inspect(self, file: IO[bytes]) -> None:
        media.expect_track(file, "audio")

    def extract(self, file: IO[bytes]) -> Features | None:
        """Long sound is cut into blocks, and each keeps the frames that are clear of its edges."""
        delay, values, times = media.sound_delay(file), [], []
        hop, overlap = BLOCK_SECONDS * self.sample_rate, 2 * MARGIN_SECONDS * self.sample_rate
        for number, block in enumerate(media.sound_blocks(file, self.sample_rate, hop, overlap)):
            frames, middles = self._process(block)
            seam = np.searchsorted(middles, MARGIN_SECONDS) if number else 0
            values.append(frames[seam:])
            times.append(middles[seam:] + number * BLOCK_SECONDS + delay)
            if number:
                before = times[-2] < times[-1][0] - 1e-6
                values[-2], times[-2] = values[-2][before], times[-2][before]
        if np.isnan(values[0]).all():
            return None
        return Features(np.concatenate(values), self._smile.feature_names, np.concatenate(times))
