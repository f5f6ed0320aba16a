"""What a stack of networks trains on: the splits as tensors, and each network's shape and start.

A network's result must not depend on what shares its stack. So it is initialised from the seed
and its own columns, and padded by its own shape; zero padding gets zero gradient and stays zero.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from paretofuse.device import device, on_gpu
from paretofuse.learners.holdout import Holdout, feature_rows, round_up
from paretofuse.values import Floats, Ints

SAMPLE_STEP = 16  # their number is padded to a multiple of this


class Layout(NamedTuple):
    input_step: int  # widths are padded to multiples of these two
    hidden_step: int
    stack_bytes: int


# A CPU pays for padding, and for a stack that leaves its cache. A GPU pays for each call, so it
# gets few widths, and a whole generation in one stack.
CPU_LAYOUT, GPU_LAYOUT = Layout(16, 8, 8 << 20), Layout(128, 32, 2 << 30)


class Candidate(NamedTuple):
    columns: Ints
    hidden: int


class Trainer:
    def __init__(self, splits: Sequence[Holdout], seed: int) -> None:
        self.device, self.layout = device(), GPU_LAYOUT if on_gpu() else CPU_LAYOUT
        self.n_classes = max(int(split.y_train.max()) for split in splits) + 1
        self.n_features = splits[0].x_train.shape[1]
        self.train_rows = self._feature_rows([split.x_train for split in splits])
        self.test_rows = self._feature_rows([split.x_test for split in splits])

        # Padded samples weigh nothing; the others weigh 1/n, which makes the loss a mean.
        weights = np.zeros((self.n_splits, 1, self.train_rows.shape[2]))
        targets = np.zeros((self.n_splits, self.n_classes, self.train_rows.shape[2]))
        for number, split in enumerate(splits):
            n = len(split.y_train)
            weights[number, 0, :n] = targets[number, split.y_train, np.arange(n)] = 1 / n
        self.sample_weights, self.minus_targets = self.tensor(weights), self.tensor(-targets)
        sizes = np.array([len(split.x_test) for split in splits])
        self.is_real_test = np.arange(self.test_rows.shape[2]) < sizes[:, None]
        self._seed = seed
        self._draws: dict[int, tuple[Floats, Floats]] = {}

    @property
    def n_splits(self) -> int:
        return len(self.train_rows)

    def of_splits(self, which: slice) -> "Trainer":
        """For some of the splits, padded as before, so that their networks come out the same."""
        part = copy(self)
        for name in "train_rows", "test_rows", "sample_weights", "minus_targets", "is_real_test":
            setattr(part, name, getattr(self, name)[which])
        return part

    def padded(self, candidate: Candidate) -> tuple[int, int]:
        """Hidden units, and inputs with their bias."""
        return (
            round_up(candidate.hidden, self.layout.hidden_step),
            round_up(len(candidate.columns) + 1, self.layout.input_step),
        )

    def initial_weights(self, candidate: Candidate) -> tuple[Floats, Floats]:
        """Glorot-uniform (hidden, columns + 1) and (classes, hidden + 1), biases last.

        A feature starts with the same weights in every mask, so that two similar masks differ
        by their features and not by their luck.
        """
        columns, hidden = candidate
        if hidden not in self._draws:
            rng = np.random.default_rng([self._seed, hidden])
            self._draws[hidden] = (
                rng.uniform(-1, 1, (hidden, self.n_features + 1)),
                rng.uniform(-1, 1, (self.n_classes, hidden + 1)),
            )
        first, second = self._draws[hidden]
        return (
            first[:, np.append(columns, self.n_features)] * (6 / (len(columns) + hidden)) ** 0.5,
            second * (6 / (hidden + self.n_classes)) ** 0.5,
        )

    def tensor(self, array: Floats) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def _feature_rows(self, tables: list[Floats]) -> Tensor:
        """(splits, features + 2, samples): the features, a row of ones, a row of zeros."""
        rows = feature_rows(tables, spare=2, step=SAMPLE_STEP)
        rows[:, -2] = 1
        return self.tensor(rows)
