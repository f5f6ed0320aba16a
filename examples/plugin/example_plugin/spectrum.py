"""An extractor: a clip's long-term average spectrum."""

from typing import IO

import numpy as np
from scipy.signal import welch

from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import read_sound

RATE = 8000


class Spectrum(ClipExtractor):
    def __init__(self, bands: int) -> None:
        self.bands = bands

    def extract(self, file: IO[bytes]) -> Features | None:
        sound = read_sound(file, RATE)
        if len(sound) < 2 * self.bands:
            return None  # the sample lacks this modality, and fusion goes on without it
        hertz, power = welch(sound, RATE, nperseg=2 * self.bands)
        levels = np.log(power[1:] + 1e-12).astype(np.float32)
        return Features(levels, [f"level_{each:.0f}_hz" for each in hertz[1:]])
