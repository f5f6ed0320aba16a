"""openSMILE's functionals of a clip's sound."""

import warnings
from functools import cached_property
from typing import IO, Any

import numpy as np

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features

LOUDEST = 32767 / 32768  # openSMILE converts to 16 bits, where 1.0 wraps round to -1
SURELY_LONG_ENOUGH = 0.25  # seconds


class OpenSmile(ClipExtractor):
    def __init__(self, feature_set: str, sample_rate: int) -> None:
        self.feature_set = feature_set
        self.sample_rate = sample_rate

    def inspect(self, file: IO[bytes]) -> None:
        # The shortest usable clip differs by set, so openSMILE itself judges the doubtful ones.
        if media.stated_seconds(file) < SURELY_LONG_ENOUGH:
            self.extract(file)

    def extract(self, file: IO[bytes]) -> Features:
        sound = media.read_sound(file, self.sample_rate)
        if not np.isfinite(sound).all():
            raise ContentError("its sound holds samples that are not numbers. Replace the file.")
        with warnings.catch_warnings(action="ignore"):  # "too short", which we raise instead
            values = self._smile(sound.clip(-1, LOUDEST), self.sample_rate).ravel()
        if np.isnan(values).all():
            raise ContentError(
                f"its sound lasts {len(sound) / self.sample_rate * 1000:.0f} ms, too short for "
                f"openSMILE's {self.feature_set}. Use a longer clip, or remove its row."
            )
        finite = np.where(np.isfinite(values), values, np.nan).astype(np.float32)
        return Features(finite, self._smile.feature_names)

    @cached_property
    def _smile(self) -> Any:
        import opensmile  # slow to import, and `inspect` seldom needs it

        with warnings.catch_warnings(action="ignore"):  # the older sets warn that they are old
            return opensmile.Smile(opensmile.FeatureSet[self.feature_set], "func")
