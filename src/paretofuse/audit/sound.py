"""What one pass over a file's sound shows. It holds half a minute at most."""

import hashlib
from typing import IO, NamedTuple

import numpy as np

from paretofuse.audit import signatures
from paretofuse.features import media

SILENCE = 1e-3  # of full scale: -60 dB
FULL_SCALE = 0.999
BLOCK_SECONDS = 5


class Hearing(NamedTuple):
    seconds: float
    silent: bool
    clipped: float  # the share of samples
    samples: str  # their digest at 16 bits, which a lossless conversion keeps; "" if silent
    signature: signatures.Signature


def hear(file: IO[bytes]) -> Hearing:
    rate = media.native_rate(file)  # resampling would round the flat tops of clipped waves
    n_samples, at_full_scale, peak, flat = 0, 0, 0.0, 0
    opening, digest = np.empty(0, np.float32), hashlib.sha256()
    for block in filter(len, media.sound_blocks(file, rate, BLOCK_SECONDS * rate, 0)):
        size = np.abs(block)
        n_samples += len(block)
        digest.update(np.rint(block * 2**15).astype(np.int32).tobytes())
        at_full_scale += int(np.sum(size >= FULL_SCALE))
        if size.max() > peak:
            peak, flat = float(size.max()), 0
        # A sound that was clipped and then turned down stays at its peak for samples on end.
        top = size == peak
        flat += int(np.sum(top[2:] & top[1:-1] & top[:-2]))
        if len(opening) or np.ptp(block) > 2 * SILENCE:
            start = 0 if len(opening) else int(np.argmax(size > SILENCE))
            opening = np.r_[opening, block[start:]][: signatures.LOUDNESS_SECONDS * rate].copy()
    silent = not len(opening)
    clipped = 0 if silent else max(at_full_scale, flat) / n_samples
    samples = "" if silent else digest.hexdigest()
    return Hearing(n_samples / rate, silent, clipped, samples, signatures.signature(opening, rate))
