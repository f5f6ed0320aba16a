"""The stacked trainer: many one-hidden-layer networks, trained at once by full-batch Adam.

Fitting one small network is mostly call overhead. Here every candidate's network for every
split sits in one batch, so an epoch of the whole stack is about a dozen tensor operations.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from paretofuse.device import our_kernels
from paretofuse.learners.holdout import round_up
from paretofuse.learners.products import product
from paretofuse.learners.trainer import Candidate, Trainer
from paretofuse.values import Floats, Ints


def stacks(
    trainer: Trainer, candidates: Sequence[Candidate]
) -> Iterator[tuple[list[int], "Stack"]]:
    """Untrained stacks, each with the positions of its candidates in the list."""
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
        with our_kernels():
            for _ in self.train(epochs, rate):
                pass
        return self

    @our_kernels()
    @torch.inference_mode()
    def decide(self) -> Ints:
        """(candidates, test samples of every split in turn): the class that each is given."""
        *first, second, bias = self._weights
        hidden = torch.cat([w.mT @ x for w, x in zip(first, self._test_inputs, strict=True)])
        classes = torch.baddbmm(bias, second, hidden.relu_()).max(dim=1).indices
        real = self._trainer.is_real_test.ravel()
        return classes.view(len(self._candidates), -1).cpu().numpy()[:, real]

    def first_network(self) -> tuple[Floats, Floats]:
        """Its two layers without padding, shaped as in `Trainer.initial_weights`."""
        columns, hidden = self._candidates[0]
        first, second, bias = self._weights[0][0], self._weights[-2][0], self._weights[-1][0]
        return (
            first.T[:hidden, : len(columns) + 1].cpu().numpy().copy(),
            torch.cat([second[:, :hidden], bias], dim=1).cpu().numpy(),
        )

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
            *map(product, (block.mT for block in first), self._inputs, hidden.split(self._counts)),
            hidden.relu_,
            product(second, hidden, logits),
            partial(logits.add_, bias),
            partial(torch.softmax, logits, 1, out=error),
            # The gradient of the mean cross-entropy at the logits is (softmax - target) / n.
            partial(torch.addcmul, targets, by_split, weights, out=by_split),
            product(error, hidden.mT, second_gradient),
            partial(torch.sum, error, 2, keepdim=True, out=bias_gradient),
            product(second.mT, error, back),
            partial(relu_backward, back, hidden, 0, grad_input=back),
            *map(product, self._inputs, back.mT.split(self._counts), first_gradients),
        ]

    def _adam_step(self, rate: float, count: Tensor) -> None:
        # The kernel behind torch.optim.Adam(fused=True), whose wrapper costs as much again.
        torch._fused_adam_(
            [self._flat[0]], [self._flat[1]], [self._flat[2]], [self._flat[3]], [],
            [count],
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
