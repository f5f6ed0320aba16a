"""Networks with one hidden ReLU layer, fitted by the trainer that the searches use."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from paretofuse.learners.base import Learner
from paretofuse.learners.holdout import Holdout
from paretofuse.values import Floats, Ints, Profiles


class NetworkEnsemble(Learner):
    """A network for each (hidden units, epochs) design. Each gives a profile of its own."""

    def __init__(
        self,
        designs: Sequence[Sequence[int]] = ((16, 100),),
        rate: float = 0.01,
        random_state: int = 0,
    ) -> None:
        self.designs = designs
        self.rate = rate
        self.random_state = random_state

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        from paretofuse.learners.stack import Stack  # predicting needs no torch
        from paretofuse.learners.trainer import Candidate, Trainer

        trainer = Trainer([Holdout(x, y, x[:0], y[:0])], self.random_state)
        columns = np.arange(x.shape[1])
        self.networks_ = [
            Stack(trainer, [Candidate(columns, hidden)]).fit(epochs, self.rate).first_network()
            for hidden, epochs in self._designs()
        ]

    def respond(self, x: Floats) -> Profiles:
        logits = [_layer(_layer(x, first).clip(min=0), second) for first, second in self.networks_]
        return Profiles.of(softmax(np.array(logits), axis=-1))

    def _designs(self) -> Sequence[Sequence[int]]:
        return self.designs


class Network(NetworkEnsemble):
    def __init__(
        self, hidden: int = 16, epochs: int = 100, rate: float = 0.01, random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.rate = rate
        self.random_state = random_state

    def _designs(self) -> Sequence[Sequence[int]]:
        return [(self.hidden, self.epochs)]


def _layer(x: Floats, weights: Floats) -> Floats:
    return x @ weights[:, :-1].T.astype(float) + weights[:, -1]
