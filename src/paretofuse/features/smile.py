"""openSMILE's features of a clip's sound: its functionals, or its descriptors frame by frame."""

from functools import cached_property
from typing import IO, TYPE_CHECKING

import numpy as np

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features

if TYPE_CHECKING:
    from paretofuse.features.smile_engine import Engine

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
        values = self._engine.run(sound)[:1]
        if np.isnan(values).all():
            raise ContentError(
                f"its sound lasts {len(sound) / self.sample_rate * 1000:.0f} ms, too short for "
                f"openSMILE's {self.feature_set}. Use a longer clip, or remove its row."
            )
        return Features(values[0], self._engine.names)

    @cached_property
    def _engine(self) -> "Engine":
        from paretofuse.features.smile_engine import Engine  # `inspect` seldom needs openSMILE

        return Engine(self.feature_set, self.level, self.sample_rate)


class Descriptors(OpenSmile):
    level = "lld"

    def inspect(self, file: IO[bytes]) -> None:
        media.expect_track(file, "audio")

    def extract(self, file: IO[bytes]) -> Features | None:
        """Long sound is cut into blocks, and each keeps the frames that are clear of its edges."""
        delay, values, times = media.sound_delay(file), [], []
        hop, overlap = BLOCK_SECONDS * self.sample_rate, 2 * MARGIN_SECONDS * self.sample_rate
        for number, block in enumerate(media.sound_blocks(file, self.sample_rate, hop, overlap)):
            frames = self._engine.run(block)
            if not len(frames):
                break
            # openSMILE's stamps on the last frames are not to be trusted, but its hop is constant.
            middles = self._frame_seconds / 2 + FRAME_HOP * np.arange(len(frames))
            seam = np.searchsorted(middles, MARGIN_SECONDS) if number else 0
            values.append(frames[seam:])
            times.append(middles[seam:] + number * BLOCK_SECONDS + delay)
            if number:
                before = times[-2] < times[-1][0] - 1e-6
                values[-2], times[-2] = values[-2][before], times[-2][before]
        if not values or np.isnan(values[0]).all():
            return None
        return Features(np.concatenate(values), self._engine.names, np.concatenate(times))

    @cached_property
    def _frame_seconds(self) -> float:
        return self._engine.frame_seconds()
