"""The data of one split, as a learner sees it."""

from typing import NamedTuple

import numpy as np

from paretofuse.values import Floats, Ints


class Holdout(NamedTuple):
    x_train: Floats
    y_train: Ints  # labels run from 0
    x_test: Floats
    y_test: Ints

    def centred(self) -> "Holdout":
        """In float64, on the mean of the training samples, and stored column by column."""
        mean = self.x_train.mean(axis=0, dtype=float)
        train, test = (np.asfortranarray(x) - mean for x in (self.x_train, self.x_test))
        return self._replace(x_train=train, x_test=test)


def feature_rows(tables: list[Floats], spare: int, step: int = 1) -> Floats:
    """Float32 (splits, features + `spare`, samples), so that a mask gathers whole rows.

    Zeros fill the spare rows, and pad the samples to a multiple of `step`.
    """
    n_features, n_samples = tables[0].shape[1], round_up(max(1, *map(len, tables)), step)
    rows = np.zeros((len(tables), n_features + spare, n_samples), np.float32)
    for own, table in zip(rows, tables, strict=True):
        own[:n_features, : len(table)] = table.T
    return rows


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step
