"""The stacked trainer: many one-hidden-layer networks, trained at once by full-batch Adam.

Fitting one small network is mostly call overhead. Here every candidate's network for every
split sits in one batch, so an epoch of the whole stack is about a dozen tensor operations.

A network's result must not depend on what shares its stack. So it is initialised from the seed
and its own columns, and padded by its own shape; zero padding gets zero gradient and stays zero.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

from paretofuse.device import device, on_gpu, our_kernels
from paretofuse.learners.holdout import Holdout, feature_rows, round_up
from paretofuse.values import Floats, Ints

SAMPLE_STEP = 16  # their number is padded to a multiple of this

# In multiplications. torch would choose the kernel for tiny matrices by their number.
TINY, SMALL = 4096, 500_000
OPENBLAS_AVX512 = {"skylakex", "cooperlake", "sapphirerapids"}


class Layout(NamedTuple):
    """How a device's networks are padded and grouped into stacks."""

    input_step: int  # widths are padded to multiples of these two
    hidden_step: int
    stack_bytes: int


# A CPU pays for padding, and for a stack that leaves its cache. A GPU pays for each call, so it
# gets few widths, and a whole generation in one stack.
CPU_LAYOUT, GPU_LAYOUT = Layout(16, 8, 8 << 20), Layout(128, 32, 2 << 30)


class Candidate(NamedTuple):
    """A network to train: its input columns and its number of hidden units."""

    columns: Ints
    hidden: int


class Trainer:
    """The data that stacks train on, as tensors, and each network's shape and initial weights."""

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
        """The number of splits, on each of which every candidate is trained."""
        return len(self.train_rows)

    def of_splits(self, which: slice) -> "Trainer":
        """Return a trainer for some of the splits, padded alike so that the results are equal."""
        part = copy(self)
        for name in "train_rows", "test_rows", "sample_weights", "minus_targets", "is_real_test":
            setattr(part, name, getattr(self, name)[which])
        return part

    def padded(self, candidate: Candidate) -> tuple[int, int]:
        """Return the padded numbers of hidden units, and of inputs including the bias."""
        hidden = round_up(candidate.hidden, self.layout.hidden_step)
        return hidden, round_up(len(candidate.columns) + 1, self.layout.input_step)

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
        first = first[:, np.append(columns, self.n_features)] * (6 / (len(columns) + hidden)) ** 0.5
        return first, second * (6 / (hidden + self.n_classes)) ** 0.5

    def tensor(self, array: Floats) -> Tensor:
        """Copy an array to the device as float32."""
        return torch.tensor(array, dtype=torch.float32, device=self.device)

    def _feature_rows(self, tables: list[Floats]) -> Tensor:
        """(splits, features + 2, samples): the features, a row of ones, a row of zeros."""
        rows = feature_rows(tables, spare=2, step=SAMPLE_STEP)
        rows[:, -2] = 1
        return self.tensor(rows)


def stacks(
    trainer: Trainer, candidates: Sequence[Candidate]
) -> Iterator[tuple[list[int], "Stack"]]:
    """Group candidates into untrained stacks, and yield each after its candidates' positions."""
    bytes_per_row = 4 * trainer.n_splits * trainer.train_rows.shape[2]
    shapes = [*map(trainer.padded, candidates)]
    order = sorted(range(len(candidates)), key=shapes.__getitem__)
    for hidden, alike in groupby(order, key=lambda place: shapes[place][0]):
        places = np.array(list(alike))
        rows = np.cumsum([shapes[place][1] + 2 * hidden for place in places])
        n_stacks = -(-rows[-1] * bytes_per_row // trainer.layout.stack_bytes)
        share = (rows - 1) * n_stacks // rows[-1]
        for number in np.unique(share):
            chosen = places[share == number].tolist()
            yield chosen, Stack(trainer, [candidates[place] for place in chosen])


class Stack:
    """A network for each candidate and split, candidate by candidate.

    Candidates come sorted by width. Only the first layer's products need equal widths, so they
    run block by block, and all else runs once for the stack.
    """

    @torch.inference_mode()
    def __init__(self, trainer: Trainer, candidates: list[Candidate]) -> None:
        self._trainer, self._candidates = trainer, candidates
        splits, classes = trainer.n_splits, trainer.n_classes
        networks, hidden = len(candidates) * splits, trainer.padded(candidates[0])[0]
        blocks = [list(block) for _, block in groupby(candidates, key=trainer.padded)]
        self._counts = [len(block) * splits for block in blocks]
        self._columns = [self._column_index(block) for block in blocks]
        self._inputs = self._gather(trainer.train_rows)
        self._test_inputs = self._gather(trainer.test_rows)

        # One flat buffer holds every weight, so that Adam is a single fused call. Its length is
        # rounded up because the kernel rounds a ragged tail differently.
        shapes = [(len(x), x.shape[1], hidden) for x in self._inputs]
        shapes += [(networks, classes, hidden), (networks, classes, 1)]
        sizes = [a * b * c for a, b, c in shapes]
        buffers = trainer.train_rows.new_zeros(4, round_up(sum(sizes), 64))
        self._flat = buffers.unbind()  # weights, gradients, and Adam's two running means
        self._weights, self._gradients = (
            [part.view(shape) for part, shape in zip(flat.split(sizes), shapes, strict=True)]
            for flat in buffers[:2, : sum(sizes)]
        )
        self._initialise()

    @torch.inference_mode()
    def train(self, epochs: int, rate: float) -> Iterator[int]:
        """Run the epochs, yielding each one's number once it is done."""
        calls = self._gradient_calls()
        counts = torch.arange(1, epochs + 1, dtype=torch.float32, device=self._trainer.device)
        for epoch, count in enumerate(counts.unbind(), start=1):
            for call in calls:
                call()
            self._adam_step(rate, count)
            yield epoch

    def fit(self, epochs: int, rate: float) -> "Stack":
        """Run all the epochs, and return the stack."""
        with our_kernels():
            for _ in self.train(epochs, rate):
                pass
        return self

    @our_kernels()
    @torch.inference_mode()
    def decide(self) -> Ints:
        """Return the predicted classes, as (candidates, test samples of every split in turn)."""
        *first, second, bias = self._weights
        hidden = torch.cat([w.mT @ x for w, x in zip(first, self._test_inputs, strict=True)])
        classes = torch.baddbmm(bias, second, hidden.relu_()).max(dim=1).indices
        real = self._trainer.is_real_test.ravel()
        return classes.view(len(self._candidates), -1).cpu().numpy()[:, real]

    def first_network(self) -> tuple[Floats, Floats]:
        """Return the first network's two layers, unpadded as in `Trainer.initial_weights`."""
        columns, hidden = self._candidates[0]
        first, second, bias = self._weights[0][0], self._weights[-2][0], self._weights[-1][0]
        first, second = first.T[:hidden, : len(columns) + 1], second[:, :hidden]
        return first.cpu().numpy().copy(), torch.cat([second, bias], dim=1).cpu().numpy()

    def _gradient_calls(self) -> list[Callable[[], object]]:
        """The forward and the backward pass, with every argument and output in place."""
        trainer, n_samples = self._trainer, self._trainer.train_rows.shape[2]
        *first, second, bias = self._weights
        *first_gradients, second_gradient, bias_gradient = self._gradients
        hidden, back = second.new_empty(2, len(second), second.shape[2], n_samples)
        logits, error = second.new_empty(2, len(second), trainer.n_classes, n_samples)
        by_split = error.unflatten(0, (-1, trainer.n_splits))
        targets, weights = trainer.minus_targets, trainer.sample_weights
        relu_backward = torch.ops.aten.threshold_backward.grad_input
        return [
            *map(bind_matmul, (w.mT for w in first), self._inputs, hidden.split(self._counts)),
            hidden.relu_,
            bind_matmul(second, hidden, logits),
            partial(logits.add_, bias),
            partial(torch.softmax, logits, 1, out=error),
            # The gradient of the mean cross-entropy at the logits is (softmax - target) / n.
            partial(torch.addcmul, targets, by_split, weights, out=by_split),
            bind_matmul(error, hidden.mT, second_gradient),
            partial(torch.sum, error, 2, keepdim=True, out=bias_gradient),
            bind_matmul(second.mT, error, back),
            partial(relu_backward, back, hidden, 0, grad_input=back),
            *map(bind_matmul, self._inputs, back.mT.split(self._counts), first_gradients),
        ]

    def _adam_step(self, rate: float, count: Tensor) -> None:
        """Call the kernel of torch.optim.Adam(fused=True), whose wrapper would double the time."""
        weights, gradients, means, squares = self._flat
        torch._fused_adam_(
            [weights], [gradients], [means], [squares], [], [count],
            lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0,
            amsgrad=False, maximize=False,
        )  # fmt: skip

    def _column_index(self, block: list[Candidate]) -> Tensor:
        """(candidates, width): each one's columns, then the row of ones, then rows of zeros."""
        ones = self._trainer.n_features
        index = np.full((len(block), self._trainer.padded(block[0])[1]), ones + 1)
        for row, (columns, _) in zip(index, block, strict=True):
            row[: len(columns)], row[len(columns)] = columns, ones
        return torch.tensor(index, device=self._trainer.device)

    def _gather(self, rows: Tensor) -> list[Tensor]:
        """For each block, (networks, width, samples)."""
        splits, height, n_samples = rows.shape
        starts = torch.arange(splits, device=rows.device)[:, None] * height
        return [
            rows.flatten(0, 1)
            .index_select(0, (index[:, None] + starts).flatten())
            .view(-1, index.shape[1], n_samples)
            for index in self._columns
        ]

    def _initialise(self) -> None:
        splits = self._trainer.n_splits
        starts = [np.zeros((len(w) // splits, *w.shape[1:]), np.float32) for w in self._weights]
        *firsts, second, bias = starts
        slots = (slot for first in firsts for slot in first)
        for place, (candidate, slot) in enumerate(zip(self._candidates, slots, strict=True)):
            inner, outer = self._trainer.initial_weights(candidate)
            slot.T[: candidate.hidden, : inner.shape[1]] = inner
            second[place, :, : candidate.hidden], bias[place] = outer[:, :-1], outer[:, -1:]
        for weights, start in zip(self._weights, starts, strict=True):
            weights.unflatten(0, (-1, splits)).copy_(self._trainer.tensor(start)[:, None])


def bind_matmul(left: Tensor, right: Tensor, out: Tensor) -> Callable[[], object]:
    """Return a call that fills `out` with a stack of products, by the quicker library.

    The choice rests on one matrix's size, never on their number.
    """
    if out.is_cpu and left[0].numel() * right.shape[2] <= (SMALL if _has_small_kernels() else TINY):
        return partial(np.matmul, left.numpy(), right.numpy(), out.numpy())
    return partial(torch.bmm, left, right, out=out)


@cache
def _has_small_kernels() -> bool:
    """NumPy's OpenBLAS has them only for AVX-512, where they take half of torch's time."""
    kernels = {str(library.get("architecture")).lower() for library in threadpool_info()}
    return bool(kernels & OPENBLAS_AVX512)
