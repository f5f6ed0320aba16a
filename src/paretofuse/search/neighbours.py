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
    """A wrapper that predicts each split's test labels from the nearest training samples."""

    def __init__(self, splits: Sequence[Holdout]) -> None:
        self._splits = splits = [split.centred() for split in splits]
        self._k = min(NEIGHBOURS, *(len(split.y_train) for split in splits))
        self._n_blocks = -(-max(len(split.y_train) for split in splits) // LONGEST_SORT)
        self._label_bits = (1 << int(max(s.y_train.max() for s in splits)).bit_length()) - 1
        # Two more rows in each will make their product |t|² - 2 q·t + |q|².
        with np.errstate(over="ignore"):
            self._train = feature_rows([s.x_train for s in splits], 2, step=8 * self._n_blocks)
            self._queries = feature_rows([s.x_test for s in splits], spare=2)
            self._squares = self._train[:, :-2] ** 2, self._queries[:, :-2] ** 2
            self._queries *= -2
        self._fits_float32 = max(squares.max() for squares in self._squares) < LARGEST_SQUARE
        self._train[:, -2] = self._queries[:, -1] = 1
        self._labels = np.zeros_like(self._train[:, :1], np.int32)
        for number, split in enumerate(splits):
            self._labels[number, 0, : len(split.y_train)] = split.y_train
            self._train[number, -1, len(split.y_train) :] = FAR

    def __call__(self, masks: Bools, which: slice) -> Ints:
        splits = self._splits[which]
        with np.errstate(over="ignore", invalid="ignore"):
            votes, is_sure = self._approximate_neighbours(masks, which)
        is_sure &= self._fits_float32
        for place, number in np.argwhere(~is_sure.all(axis=2)):
            split, mask = splits[number], masks[place]
            unsure = np.flatnonzero(~is_sure[place, number, : len(split.y_test)])
            votes[:, place, number, unsure] = _exact_neighbours(split, mask, unsure, self._k).T
        agreeing = sum((votes == vote).view(np.int8) for vote in votes)
        winners = -(agreeing * np.int32(self._label_bits + 1) - votes).max(axis=0)
        winners &= self._label_bits
        return np.hstack([winners[:, n, : len(split.y_test)] for n, split in enumerate(splits)])

    def _approximate_neighbours(self, masks: Bools, which: slice) -> tuple[Ints, Bools]:
        """Return the (neighbours, masks, splits, queries) labels, and which are certain."""
        train, queries, labels = self._train[which], self._queries[which], self._labels[which]
        lengths, norms = ((masks.astype("f") @ s[which]).swapaxes(0, 1) for s in self._squares)
        lengths += train[:, -1]
        with_spares = np.pad(masks, [(0, 0), (0, 2)], constant_values=True)
        nearest = np.empty((self._k + 1, *norms.shape), np.int32)
        for place, mask in enumerate(with_spares):
            masked_train, masked_test = train.compress(mask, axis=1), queries.compress(mask, axis=1)
            masked_train[:, -1], masked_test[:, -2] = lengths[place], norms[place]
            for at in range(0, masked_test.shape[2], QUERIES_PER_PASS):
                part = slice(at, at + QUERIES_PER_PASS)
                keys = (masked_test[..., part].mT @ masked_train).view(np.int32)
                keys &= ~self._label_bits
                keys |= labels
                nearest[:, place, :, part] = self._smallest(keys).transpose(2, 0, 1)
        last, beyond = nearest[-2:].view(np.float32)
        roundings = 4 * np.sqrt(masks.sum(axis=1, dtype=np.float32)) + 2 * self._label_bits
        noise = EPSILON * roundings[:, None, None] * (norms + abs(last)) + TINY
        return nearest[:-1] & self._label_bits, beyond - last > noise

    def _smallest(self, keys: Ints) -> Ints:
        """Return each query's k + 1 smallest keys in order, by sorting short blocks first."""
        blocks = keys.reshape(*keys.shape[:2], self._n_blocks, -1)
        blocks.sort()
        heads = blocks[..., : self._k + 1]
        if self._n_blocks == 1:
            return heads[:, :, 0]
        return np.sort(heads.reshape(*keys.shape[:2], -1))[..., : self._k + 1]


def _exact_neighbours(split: Holdout, mask: Bools, rows: Ints, k: int) -> Ints:
    """Return the (queries, k) labels of some queries' nearest neighbours, in float64."""
    train, nearest = split.x_train[:, mask], [np.empty((0, k), int)]
    lengths = np.einsum("ij,ij->i", train, train)
    for at in range(0, len(rows), QUERIES_PER_PASS):
        queries = split.x_test[rows[at : at + QUERIES_PER_PASS]][:, mask]
        nearest.append(np.argpartition(lengths - 2 * queries @ train.T, k - 1)[:, :k])
    return split.y_train[np.vstack(nearest)]
