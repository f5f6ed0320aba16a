"""Running one of openSMILE's stock configurations on a sound.

The package's own `process_signal` gives the same numbers, but on each call its sink looks up every
feature's name in quadratic time, which for a sentence costs half as much as the features do.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import opensmile
from opensmile.core.config import config

from paretofuse.features.media import Sound
from paretofuse.values import Floats

LOUDEST = 32767 / 32768  # it takes 16 bits, where 1.0 would wrap round to -1
HEADER_BYTES = 8  # the numbers of features and of frames
SINK = """
[componentInstances:cComponentManager]
instance[dump].type = cDatadumpSink
[dump:cDatadumpSink]
reader.dmLevel = {level}
filename = {path}
"""


class Engine:
    def __init__(self, feature_set: str, level: str, sample_rate: int) -> None:
        with warnings.catch_warnings(action="ignore"):  # the older sets warn that they are old
            self._smile = opensmile.Smile(opensmile.FeatureSet[feature_set], level)
        self._level, self._sample_rate = level, sample_rate
        self.names: list[str] = self._smile.feature_names

    def frame_seconds(self) -> float:
        silence = np.zeros(self._sample_rate // 2, np.float32)
        start, end = self._smile.process_signal(silence, self._sample_rate).index[0]
        return (end - start).total_seconds()

    def run(self, sound: Sound) -> Floats:
        """(frames, features); no frames if the sound is too short."""
        samples = (sound.clip(-1, LOUDEST) * 32768).astype(np.int16)
        with TemporaryDirectory(prefix="paretofuse-") as folder:
            sink, dump = Path(folder, "sink.conf"), Path(folder, "values")
            sink.write_text(SINK.format(level=self._level, path=dump))
            source = Path(self._smile.default_config_root, config.EXTERNAL_INPUT_CONFIG)
            ends = {"source": source, "sink": sink, "sampleRate": self._sample_rate, "nBits": 16}
            running = self._smile._smile(self._smile._options() | ends)
            try:
                inlet = config.EXTERNAL_SOURCE_COMPONENT
                running.external_audio_source_write_data(inlet, samples.tobytes())
                running.external_audio_source_set_eoi(inlet)
                running.run()
            finally:
                running.free()
            values = np.fromfile(dump, np.float32, offset=HEADER_BYTES).reshape(-1, len(self.names))
        return np.where(np.isfinite(values), values, np.nan)
