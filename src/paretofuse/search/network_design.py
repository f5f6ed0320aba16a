"""Choosing the hidden units and the training length of an ensemble's networks.

The integers are Gray-coded as bits, so that the same binary operators serve every problem.
"""

from collections.abc import Sequence

import numpy as np

from paretofuse.learners.holdout import Holdout
from paretofuse.search.problem import FanOut, Fitness, Genome, SearchProblem
from paretofuse.targets.metrics import METRICS
from paretofuse.values import Bools, Floats, Front, Ints


def bits_for(low: int, high: int) -> int:
    """Return the number of bits that an integer within these inclusive bounds needs."""
    return (high - low).bit_length()


def decode_integer(bits: Bools, low: int, high: int) -> Ints:
    """Decode each row of Gray-coded bits, with the codes spread evenly over inclusive bounds."""
    width = bits.shape[1]
    value = np.logical_xor.accumulate(bits, axis=1) @ 2 ** np.arange(width)[::-1]
    return low + np.floor(value * (high - low) / max(2**width - 1, 1) + 0.5).astype(int)


def decode_integers(bits: Bools, bounds: Sequence[Sequence[int]]) -> Ints:
    """Decode consecutive fields of bits into (rows, integers)."""
    fields = np.split(bits, np.cumsum([bits_for(*bound) for bound in bounds]), axis=1)
    pairs = zip(fields[:-1], bounds, strict=True)
    return np.column_stack([decode_integer(field, *bound) for field, bound in pairs])


WIDTHS_PER_BATCH = 8


class NetworkDesign(SearchProblem):
    """A network's held-out score against its width. A solution is (hidden units, epochs).

    Parameters
    ----------
    fan_out : sends batches of widths to a `design_fitness`.
    hidden, epochs : the lowest and the highest value of each.
    """

    title, cost_name = "Ensemble design", "Hidden units"

    def __init__(self, fan_out: FanOut, hidden: Sequence[int], epochs: Sequence[int]) -> None:
        n_bits = max(1, bits_for(*hidden) + bits_for(*epochs))
        super().__init__(Genome(n_bits, is_mask=False), max_cost=hidden[1])
        self._fan_out, self._bounds = fan_out, [hidden, epochs]
        self._curves: dict[int, Floats] = {}  # for each width, the score after each epoch

    def decode(self, genomes: Bools) -> Ints:
        return decode_integers(genomes, self._bounds)

    def costs(self, solutions: Ints) -> Ints:
        return solutions[:, 0]

    def evaluate(self, solutions: Ints) -> Floats:
        new = np.setdiff1d(solutions[:, 0], list(self._curves))
        batches = [new[at : at + WIDTHS_PER_BATCH] for at in range(0, len(new), WIDTHS_PER_BATCH)]
        for widths, curves in zip(batches, self._fan_out(batches), strict=True):
            self._curves.update(zip(widths.tolist(), curves, strict=True))
        return np.array([self._curves[width][epochs - 1] for width, epochs in solutions])

    def front(self, solutions: Ints, scores: Floats) -> Front:
        """Give a tie to the network that trains for fewer epochs."""
        order = np.argsort(solutions[:, 1], kind="stable")
        return super().front(solutions[order], scores[order])


def design_fitness(
    splits: Sequence[Holdout], epochs: int, rate: float, metric: str, seed: int
) -> Fitness:
    """Return a function from widths to the (widths, epochs) scores after each epoch.

    A network is seeded by its width alone, so one long run scores every shorter one on the way.
    """
    from paretofuse.device import our_kernels  # planning must not import torch
    from paretofuse.learners.trainer import Candidate, Trainer, stacks

    trainer = Trainer(splits, seed)
    truth = np.concatenate([split.y_test for split in splits])
    columns = np.arange(trainer.n_features)

    @our_kernels()
    def fitness(widths: Ints) -> Floats:
        curves = np.empty((len(widths), epochs))
        for places, stack in stacks(trainer, [Candidate(columns, int(width)) for width in widths]):
            for epoch in stack.train(epochs, rate):
                curves[places, epoch - 1] = METRICS[metric].score(truth, stack.decide())
        return curves

    return fitness
