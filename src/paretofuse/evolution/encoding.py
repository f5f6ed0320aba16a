"""Integers as Gray-coded bits, so that one set of binary operators serves every problem."""

from collections.abc import Sequence

import numpy as np

from paretofuse.values import Bools, Ints


def bits_for(low: int, high: int) -> int:
    return (high - low).bit_length()


def decode_integers(bits: Bools, bounds: Sequence[Sequence[int]]) -> Ints:
    """(strings, integers): consecutive fields of each string, spread over inclusive bounds."""
    integers, start = [], 0
    for low, high in bounds:
        width = bits_for(low, high)
        binary = np.logical_xor.accumulate(bits[:, start : start + width], axis=1)
        value = binary @ 2 ** np.arange(width)[::-1]
        integers.append(low + np.floor(value * (high - low) / max(2**width - 1, 1) + 0.5))
        start += width
    return np.column_stack(integers).astype(int)
