"""Feed-forward networks with one hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from paretofuse.learners.base import Learner
from paretofuse.learners.holdout import Holdout
from paretofuse.values import Floats, Ints, Profiles


class _Networks(Learner):
    """Networks with one hidden ReLU layer, fitted by the trainer that the searches use."""

    designs: Sequence[Sequence[int]]
    rate: float
    random_state: int

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        from paretofuse.learners.trainer import Candidate, Stack, Trainer  # imports torch

        trainer = Trainer([Holdout(x, y, x[:0], y[:0])], self.random_state)
        columns = np.arange(x.shape[1])
        self.networks_ = [
            Stack(trainer, [Candidate(columns, hidden)]).fit(epochs, self.rate).first_network()
            for hidden, epochs in self.designs
        ]

    def respond(self, x: Floats) -> Profiles:
        logits = [_layer(_layer(x, first).clip(min=0), second) for first, second in self.networks_]
        return Profiles.of(softmax(np.array(logits), axis=-1))


@dataclass(eq=False, repr=False)
class NetworkEnsemble(_Networks):
    """An ensemble with a network for each (hidden units, epochs) design, fused separately."""

    designs: Sequence[Sequence[int]] = ((16, 100),)
    rate: float = 0.01
    random_state: int = 0


@dataclass(eq=False, repr=False)
class Network(_Networks):
    """A network with one hidden layer of ReLU units, trained by full-batch Adam."""

    hidden: int = 16
    epochs: int = 100
    rate: float = 0.01
    random_state: int = 0

    @property
    def designs(self) -> Sequence[Sequence[int]]:  # type: ignore[override]
        return [(self.hidden, self.epochs)]


def _layer(x: Floats, weights: Floats) -> Floats:
    return x @ weights[:, :-1].T.astype(float) + weights[:, -1]
