"""Integers as Gray-coded bits, so that one set of binary operators serves every problem."""

from collections.abc import Sequence

import numpy as np

from paretofuse.values import Bools, Ints


def bits_for(low: int, high: int) -> int:
    return (high - low).bit_length()


def decode_integer(bits: Bools, low: int, high: int) -> Ints:
    """Each row of bits as an integer, with the codes spread evenly over inclusive bounds."""
    width = bits.shape[1]
    value = np.logical_xor.accumulate(bits, axis=1) @ 2 ** np.arange(width)[::-1]
    return low + np.floor(value * (high - low) / max(2**width - 1, 1) + 0.5).astype(int)


def decode_integers(bits: Bools, bounds: Sequence[Sequence[int]]) -> Ints:
    """(rows, integers) from consecutive fields of bits."""
    fields = np.split(bits, np.cumsum([bits_for(*bound) for bound in bounds]), axis=1)
    pairs = zip(fields[:-1], bounds, strict=True)
    return np.column_stack([decode_integer(field, *bound) for field, bound in pairs])
