"""Echo state networks: a fixed random reservoir, and a readout that is solved in closed form."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from reservoirpy.mat_gen import bernoulli, normal
from reservoirpy.nodes import Reservoir

from paretofuse.fusion.base import normalise
from paretofuse.learners.base import SequenceLearner
from paretofuse.values import Floats, Ints, Profiles

TARGET = 0.9  # the readout learns the atanh of its targets, which is infinite at 1
STEPS_PER_BATCH = 4096  # so that a long recording's states are never all in memory


@dataclass(eq=False, repr=False)
class EchoStateNetwork(SequenceLearner):
    """An echo state network that classifies sequences.

    Every step learns its sequence's label, and the outputs are averaged over time.

    The state starts from zero for each sequence, so its first `washout` steps, but never more than
    half, are left out. With `direct`, the readout also sees the input and a constant. With
    `stepwise`, each step has a label of its own and gets an answer of its own.
    """

    units: int = 200
    connectivity: float = 0.1
    radius: float = 0.9
    input_scale: float = 0.3
    leak: float = 1.0
    washout: int = 50
    direct: bool = False
    ridge: float = 0.0
    stepwise: bool = False
    random_state: int = 0

    def learn(self, x: list[Floats], y: Ints, n_classes: int) -> None:
        lengths = [len(seq) for seq in x]
        labels = y if self.stepwise else np.repeat(y, lengths)
        signs = np.where(np.eye(n_classes)[labels], TARGET, -TARGET)
        self.draw_reservoir(x[0].shape[1])
        self.fit_readout(zip(x, np.split(signs, np.cumsum(lengths)[:-1]), strict=True))

    def respond(self, x: list[Floats]) -> Profiles:
        if self.stepwise:
            return Profiles.of(normalise(1 + np.vstack([self.outputs(seq) for seq in x]))[None])
        means = np.array([self.outputs(seq)[self._washout_steps(seq) :].mean(axis=0) for seq in x])
        return Profiles.of(normalise(1 + means)[None])

    def draw_reservoir(self, n_inputs: int) -> None:
        """Draw the random input and recurrent weights."""
        rng = np.random.default_rng(self.random_state)
        self.input_weights_ = self.input_scale * bernoulli(self.units, n_inputs, seed=rng)
        radius = 0.0
        while radius < 1e-8:  # a sparse matrix may have no cycle, and then cannot be scaled
            links = rng.random((self.units, self.units)) < self.connectivity
            weights = links * normal(self.units, self.units, seed=rng)
            radius = abs(np.linalg.eigvals(weights)).max()
        self.weights_ = weights * self.radius / radius

    def fit_readout(self, examples: Iterable[tuple[Floats, Floats]]) -> None:
        """Solve the readout for sequences with (steps, outputs) targets between -1 and 1."""
        gram, moments = np.zeros((1, 1)), np.zeros((1, 1))
        for sequence, targets in examples:
            for start, states in self.states(sequence):
                skip = max(0, self._washout_steps(sequence) - start)
                wanted = np.arctanh(targets[start : start + len(states)][skip:])
                gram = gram + states[skip:].T @ states[skip:]
                moments = moments + states[skip:].T @ wanted
        penalised = gram + self.ridge * np.eye(len(gram))
        self.readout_ = np.linalg.pinv(penalised, rtol=1e-12, hermitian=True) @ moments

    def outputs(self, sequence: Floats) -> Floats:
        """Return the readout's (steps, outputs) values, which lie between -1 and 1."""
        return np.vstack([np.tanh(states @ self.readout_) for _, states in self.states(sequence)])

    def states(self, sequence: Floats) -> Iterator[tuple[int, Floats]]:
        """Yield the readout's inputs in batches, each after the number of its first step."""
        reservoir = Reservoir(W=self.weights_, Win=self.input_weights_, lr=self.leak, seed=0)
        for start in range(0, len(sequence), STEPS_PER_BATCH):
            inputs = np.asarray(sequence[start : start + STEPS_PER_BATCH], float)
            direct = (inputs, np.ones(len(inputs))) if self.direct else ()
            yield start, np.column_stack([reservoir.run(inputs), *direct])

    def _washout_steps(self, sequence: Floats) -> int:
        return min(self.washout, len(sequence) // 2)
