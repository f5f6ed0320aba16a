"""The nearest-neighbour wrapper: a majority of five, with a tie going to the lowest label.

A mask's distances are one float32 product for all splits. Floats above zero sort as their bits do,
so each distance carries its label in its lowest bits, and a plain sort of integers, ten times as
fast as `argpartition`, finds the neighbours' labels. A query whose last neighbour is too close to
call at that precision is asked again in float64.
"""

from collections.abc import Sequence

import numpy as np

from paretofuse.learners.holdout import Holdout, feature_rows
from paretofuse.values import Bools, Ints

NEIGHBOURS = 5
QUERIES_PER_PASS = 160
LONGEST_SORT = 256  # NumPy sorts up to this many without a branch
EPSILON, TINY, LARGEST_SQUARE, FAR = float(np.finfo(np.float32).eps), 1e-30, 1e30, 1e37


class Neighbours:
    def __init__(self, splits: Sequence[Holdout]) -> None:
        self._splits = splits = [split.centred() for split in splits]
        self._k = min(NEIGHBOURS, *(len(split.y_train) for split in splits))
        self._n_blocks = -(-max(len(split.y_train) for split in splits) // LONGEST_SORT)
        self._label_bits = (1 << int(max(s.y_train.max() for s in splits)).bit_length()) - 1
        # Two more rows in each will make their product |t|² - 2 q·t + |q|².
        with np.errstate(over="ignore"):
            self._known = feature_rows([s.x_train for s in splits], 2, step=8 * self._n_blocks)
            self._queries = feature_rows([s.x_test for s in splits], spare=2)
            self._squares = self._known[:, :-2] ** 2, self._queries[:, :-2] ** 2
            self._queries *= -2
        self._is_tame = max(squares.max() for squares in self._squares) < LARGEST_SQUARE
        self._known[:, -2] = self._queries[:, -1] = 1
        self._labels = np.zeros_like(self._known[:, :1], np.int32)
        for number, split in enumerate(splits):
            self._labels[number, 0, : len(split.y_train)] = split.y_train
            self._known[number, -1, len(split.y_train) :] = FAR

    def __call__(self, masks: Bools, which: slice) -> Ints:
        splits = self._splits[which]
        with np.errstate(over="ignore", invalid="ignore"):
            votes, is_sure = self._roughly(masks, which)
        is_sure &= self._is_tame
        for place, number in np.argwhere(~is_sure.all(axis=2)):
            split, mask = splits[number], masks[place]
            asked = np.flatnonzero(~is_sure[place, number, : len(split.y_test)])
            votes[:, place, number, asked] = _exactly(split, mask, asked, self._k).T
        agreeing = sum((votes == each).view(np.int8) for each in votes)
        winners = -(agreeing * np.int32(self._label_bits + 1) - votes).max(axis=0)
        winners &= self._label_bits
        return np.hstack([winners[:, n, : len(split.y_test)] for n, split in enumerate(splits)])

    def _roughly(self, masks: Bools, which: slice) -> tuple[Ints, Bools]:
        """The (neighbours, masks, splits, queries) labels, and for each query whether they hold."""
        known, queries, labels = self._known[which], self._queries[which], self._labels[which]
        lengths, norms = ((masks.astype("f") @ s[which]).swapaxes(0, 1) for s in self._squares)
        lengths += known[:, -1]
        with_spares = np.pad(masks, [(0, 0), (0, 2)], constant_values=True)
        nearest = np.empty((self._k + 1, *norms.shape), np.int32)
        for place, mask in enumerate(with_spares):
            own, asked = known.compress(mask, axis=1), queries.compress(mask, axis=1)
            own[:, -1], asked[:, -2] = lengths[place], norms[place]
            for at in range(0, asked.shape[2], QUERIES_PER_PASS):
                part = slice(at, at + QUERIES_PER_PASS)
                keys = (asked[..., part].mT @ own).view(np.int32)
                keys &= ~self._label_bits
                keys |= labels
                nearest[:, place, :, part] = self._smallest(keys).transpose(2, 0, 1)
        last, beyond = nearest[-2:].view(np.float32)
        roundings = 4 * np.sqrt(masks.sum(axis=1, dtype=np.float32)) + 2 * self._label_bits
        noise = EPSILON * roundings[:, None, None] * (norms + abs(last)) + TINY
        return nearest[:-1] & self._label_bits, beyond - last > noise

    def _smallest(self, keys: Ints) -> Ints:
        """The neighbours and one more, in order: of each block, and then of those."""
        blocks = keys.reshape(*keys.shape[:2], self._n_blocks, -1)
        blocks.sort()
        found = blocks[..., : self._k + 1]
        if self._n_blocks == 1:
            return found[:, :, 0]
        return np.sort(found.reshape(*keys.shape[:2], -1))[..., : self._k + 1]


def _exactly(split: Holdout, mask: Bools, asked: Ints, k: int) -> Ints:
    """(asked, k) labels."""
    known, found = split.x_train[:, mask], [np.empty((0, k), int)]
    lengths = np.einsum("ij,ij->i", known, known)
    for at in range(0, len(asked), QUERIES_PER_PASS):
        queries = split.x_test[asked[at : at + QUERIES_PER_PASS]][:, mask]
        found.append(np.argpartition(lengths - 2 * queries @ known.T, k - 1)[:, :k])
    return split.y_train[np.vstack(found)]
