"""openSMILE's features of a clip's sound: its functionals, or its descriptors frame by frame."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.base import ClipExtractor, Features
from paretofuse.features.media import Sound
from paretofuse.values import Floats

SURELY_LONG_ENOUGH = 0.25  # seconds
FRAME_HOP = 0.01  # seconds, in every stock set
BLOCK_SECONDS, MARGIN_SECONDS = 60, 2

LOUDEST = 32767 / 32768  # it takes 16 bits, where 1.0 would wrap round to -1
HEADER_BYTES = 8  # the numbers of features and of frames
STOCK_PARTS = {  # which the package's configurations include by these names
    "bufferModeRbConf": "shared/BufferModeRb.conf.inc",
    "frameModeFunctionalsConf": "shared/FrameModeFunctionals.conf.inc",
}
SINK = """
[componentInstances:cComponentManager]
instance[dump].type = cDatadumpSink
[dump:cDatadumpSink]
reader.dmLevel = {level}
filename = {path}
"""


@dataclass
class OpenSmile(ClipExtractor):
    """Extract the functionals of one of openSMILE's stock sets, as one vector a clip."""

    level = "func"

    feature_set: str
    sample_rate: int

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
        return Engine(self.feature_set, self.level, self.sample_rate)


class Descriptors(OpenSmile):
    """Extract a stock set's low-level descriptors, as a sequence with a step every 10 ms."""

    level = "lld"

    def inspect(self, file: IO[bytes]) -> None:
        media.expect_track(file, "audio")

    def extract(self, file: IO[bytes]) -> Features | None:
        """Run openSMILE on overlapping blocks, and keep the frames that are clear of the cuts."""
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


class Engine:
    """Runs one of openSMILE's stock configurations on a sound.

    The package's own `process_signal` gives the same numbers, but on each call its sink looks up
    every feature's name in quadratic time, which for a sentence costs half as much as the features.
    """

    def __init__(self, feature_set: str, level: str, sample_rate: int) -> None:
        import opensmile  # slow to import, and `inspect` seldom needs it

        with warnings.catch_warnings(action="ignore"):  # the older sets warn that they are old
            self._smile = opensmile.Smile(opensmile.FeatureSet[feature_set], level)
        self._level, self._sample_rate = level, sample_rate
        self.names: list[str] = self._smile.feature_names

    def frame_seconds(self) -> float:
        """Return the length of one analysis frame."""
        silence = np.zeros(self._sample_rate // 2, np.float32)
        start, end = self._smile.process_signal(silence, self._sample_rate).index[0]
        return (end - start).total_seconds()

    def run(self, sound: Sound) -> Floats:
        """Return the (frames, features) of a sound. There are no frames if it is too short."""
        from opensmile.core.config import config
        from opensmile.core.lib import OpenSMILE

        samples = (sound.clip(-1, LOUDEST) * 32768).astype(np.int16)
        with TemporaryDirectory(prefix="paretofuse-") as folder:
            sink, dump = Path(folder, "sink.conf"), Path(folder, "values")
            sink.write_text(SINK.format(level=self._level, path=dump))
            stock = Path(self._smile.default_config_root)
            options = {name: stock / file for name, file in STOCK_PARTS.items()}
            options |= {"source": stock / config.EXTERNAL_INPUT_CONFIG, "sink": sink}
            running = OpenSMILE()
            running.initialize(
                self._smile.config_path, options | {"sampleRate": self._sample_rate, "nBits": 16}
            )
            try:
                inlet = config.EXTERNAL_SOURCE_COMPONENT
                running.external_audio_source_write_data(inlet, samples.tobytes())
                running.external_audio_source_set_eoi(inlet)
                running.run()
            finally:
                running.free()
            values = np.fromfile(dump, np.float32, offset=HEADER_BYTES).reshape(-1, len(self.names))
        return np.where(np.isfinite(values), values, np.nan)
