"""Summarising a file's sound, and recognising it after a change of format, rate or gain.

Haitsma and Kalker's fingerprints find the candidates in linear time: a word of 32 bits every 16 ms,
each of which says whether the contrast between two neighbouring bands has grown. Two held vowels
can agree in those, so a candidate must also have the same waveform, of which we keep the signs.
Both cover only the opening, which may be a recorded prompt, so the loudness must agree beyond it
too.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import signal

from paretofuse.features import media
from paretofuse.values import Floats

Words = NDArray[np.uint32]

SECONDS = 3  # from the first sound on
RATE, WINDOW, HOP = 4000, 1024, 64
BAND_EDGES = np.geomspace(300, 1900, 34)  # what every codec and a telephone keep
FAINT = 1e-4  # of the strongest frame's power. An encoder may replace what is fainter.
MIN_WORDS = 25
MAX_BITS_FLIPPED = 0.3  # another take of a sentence flips 0.4 or more
WAVE_BAND = 300, 1500
MIN_CORRELATION = 0.25
NO_WORD = 0
LOUDNESS_SECONDS, LOUDNESS_RATE = 30, 50
MIN_LOUDNESS_COSINE = 0.9  # two unrelated stretches of speech reach about 0.7
SILENCE = 1e-3  # of full scale: -60 dB
FULL_SCALE = 0.999
BLOCK_SECONDS = 5


class Signature(NamedTuple):
    """The fingerprint by which two copies of a sound are recognised."""

    words: Words
    signs: NDArray[np.uint8]  # eight to a byte
    loudness: NDArray[np.uint8]  # LOUDNESS_RATE values a second


def signature(sound: Floats, rate: int) -> Signature:
    """Return the fingerprint of a sound, which is empty if the sound is very short."""
    if len(sound) / rate < (WINDOW + HOP * MIN_WORDS) / RATE:
        return Signature(np.empty(0, np.uint32), np.empty(0, np.uint8), np.empty(0, np.uint8))
    sound = signal.resample_poly(sound, RATE, rate)
    opening = sound[: SECONDS * RATE]
    return Signature(_words(opening), _signs(opening), _loudness(sound))


def _loudness(sound: Floats) -> NDArray[np.uint8]:
    size = RATE // LOUDNESS_RATE
    levels = np.diff(sound)[: (len(sound) - 1) // size * size].reshape(-1, size).std(axis=1)
    return np.rint(255 * levels / (levels.max() or 1)).astype(np.uint8)


def _signs(sound: Floats) -> NDArray[np.uint8]:
    """Return the signs of the whitened waveform.

    Whitening makes the noise between the harmonics count, which no second take repeats.
    """
    hertz, phases = np.fft.rfftfreq(len(sound), 1 / RATE), np.angle(np.fft.rfft(sound))
    within = (hertz > WAVE_BAND[0]) & (hertz < WAVE_BAND[1])
    return np.packbits(np.fft.irfft(within * np.exp(1j * phases), len(sound)) > 0)


def _words(sound: Floats) -> Words:
    frames = sliding_window_view(sound, WINDOW)[::HOP] * np.hanning(WINDOW)
    edges = np.round(BAND_EDGES * WINDOW / RATE).astype(int)
    bands = np.add.reduceat(np.abs(np.fft.rfft(frames)) ** 2, edges, axis=1)[:, :-1]
    grown = np.diff(np.diff(np.log(bands + 1e-20), axis=1), axis=0) > 0
    words = np.packbits(grown, axis=1).view("<u4").ravel()
    power = bands.sum(axis=1)[1:]
    return np.where(power > FAINT * power.max(), words, NO_WORD).astype(np.uint32)


def matching_pairs(signatures: Sequence[Signature]) -> Iterator[tuple[int, int]]:
    """Yield enough pairs of indices to link all copies of each sound.

    Only sounds that share a word are compared.
    """
    words = [each.words for each in signatures]
    suspects = {
        (first, second)
        for first, second, shift in _candidates(words)
        if bits_flipped(words[first], words[second], shift) < MAX_BITS_FLIPPED
    }
    for first, second in sorted(suspects):
        pair = signatures[first], signatures[second]
        if _correlation(*pair) > MIN_CORRELATION and _goes_on_alike(*pair):
            yield first, second


def _goes_on_alike(first: Signature, second: Signature) -> bool:
    a, b = first.loudness.astype(float), second.loudness.astype(float)
    if min(len(a), len(b)) <= (SECONDS + 1) * LOUDNESS_RATE:
        return True
    cosine = signal.correlate(a, b).max() / np.linalg.norm(a) / np.linalg.norm(b)
    return bool(cosine > MIN_LOUDNESS_COSINE)


def _correlation(first: Signature, second: Signature) -> float:
    """Return the waveforms' correlation at the best delay, to a quarter of a sample."""
    a, b = (np.unpackbits(each.signs) * 2.0 - 1 for each in (first, second))
    rough = signal.correlate(a, b) / min(len(a), len(b))
    # Half a sample off, a peak in this band still has over half its height.
    is_hopeless = np.abs(rough).max() < MIN_CORRELATION / 2
    return np.abs(rough if is_hopeless else signal.resample_poly(rough, 4, 1)).max()


def bits_flipped(first: Words, second: Words, shift: int) -> float:
    """Return the share of unequal bits with `first[shift]` on `second[0]`.

    It is 1 if the two barely overlap.
    """
    a, b = first[max(shift, 0) :], second[max(-shift, 0) :]
    a, b = a[: len(b)], b[: len(a)]
    heard = (a != NO_WORD) & (b != NO_WORD)
    if heard.sum() < max(MIN_WORDS, np.count_nonzero(first) / 2, np.count_nonzero(second) / 2):
        return 1
    return float(np.bitwise_count(a[heard] ^ b[heard]).mean() / 32)


def _candidates(sequences: list[Words]) -> list[list[int]]:
    """Return [first, second, shift] for sounds that share a word.

    Only neighbours among the sorted words are paired, so even a very common word costs linear time.
    """
    lengths = np.array([len(each) for each in sequences], int)
    words = np.concatenate([np.empty(0, np.uint32), *sequences])
    order = np.argsort(words, kind="stable")
    words = words[order]
    (equal,) = np.nonzero((words[1:] == words[:-1]) & (words[1:] != NO_WORD))
    places, starts = order[np.array([equal, equal + 1])], np.cumsum(lengths) - lengths
    owners = np.searchsorted(starts, places, side="right") - 1
    steps = places - starts[owners]
    found = np.column_stack([*owners, steps[0] - steps[1]])
    return np.unique(found[owners[0] != owners[1]], axis=0).tolist()


class AudioSummary(NamedTuple):
    """What one pass over a file's sound shows."""

    seconds: float
    silent: bool
    clipped: float  # the share of samples
    samples: str  # their digest at 16 bits, which a lossless conversion keeps; "" if silent
    signature: Signature


def summarise_audio(file: IO[bytes]) -> AudioSummary:
    """Decode a file's sound to its end, holding at most half a minute in memory."""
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
            opening = np.r_[opening, block[start:]][: LOUDNESS_SECONDS * rate].copy()
    silent = not len(opening)
    clipped = 0 if silent else max(at_full_scale, flat) / n_samples
    samples = "" if silent else digest.hexdigest()
    return AudioSummary(n_samples / rate, silent, clipped, samples, signature(opening, rate))
