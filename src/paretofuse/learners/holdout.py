"""The data of one split, as a learner sees it."""

from typing import NamedTuple

import numpy as np

from paretofuse.values import Floats, Ints


class Holdout(NamedTuple):
    """The training and test samples of one split."""

    x_train: Floats
    y_train: Ints  # labels run from 0
    x_test: Floats
    y_test: Ints

    def centred(self) -> "Holdout":
        """Return a float64 copy in column order, centred on the mean of the training samples."""
        mean = self.x_train.mean(axis=0, dtype=float)
        train, test = (np.asfortranarray(x) - mean for x in (self.x_train, self.x_test))
        return self._replace(x_train=train, x_test=test)


def feature_rows(tables: list[Floats], spare: int, step: int = 1) -> Floats:
    """Stack tables as float32 (splits, features + `spare`, samples), so a mask selects rows.

    Zeros fill the spare rows, and pad the samples to a multiple of `step`.
    """
    n_features, n_samples = tables[0].shape[1], round_up(max(1, *map(len, tables)), step)
    rows = np.zeros((len(tables), n_features + spare, n_samples), np.float32)
    for block, table in zip(rows, tables, strict=True):
        block[:n_features, : len(table)] = table.T
    return rows


def round_up(size: int, step: int) -> int:
    """Round `size` up to a multiple of `step`."""
    return -(-size // step) * step
