"""Mixing a recording's channels into one."""

from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

Sound = NDArray[np.float32]

SECONDS_AHEAD = 10  # of sound that are heard before they are mixed
OPPOSITE = -0.8  # a channel whose correlation with the loudest is lower has inverted polarity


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
