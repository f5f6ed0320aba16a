"""Radial basis function networks, trained in two or three phases."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from paretofuse.fusion.base import normalise
from paretofuse.learners.base import FuzzyLearner
from paretofuse.values import Floats, Ints, Profiles
from paretofuse.values.arrays import squared_distances

NEIGHBOURS, MIN_WIDTH = 3, 1e-6

Parameters = tuple[Floats, Floats, Floats]  # centres, widths, and weights with the bias last


@dataclass(eq=False, repr=False)
class RbfNetwork(FuzzyLearner):
    """A radial basis function network.

    Phase 1 clusters each class into `centres`, and phase 2 solves for the output layer. Phase 3
    tunes centres, widths and weights together, for `epochs` steps of Adam.
    """

    centres: int = 5
    phases: int = 2
    epochs: int = 100
    rate: float = 0.01
    random_state: int = 0

    def learn_targets(self, x: Floats, targets: Floats, groups: Ints | None) -> None:
        labels = targets.argmax(axis=1)
        self.centres_ = np.vstack([self._cluster(x[labels == each]) for each in np.unique(labels)])
        self.widths_ = widths_of(self.centres_)
        self.weights_ = output_layer(x, self.centres_, self.widths_, targets)
        if self.phases == 3:
            start = self.centres_, self.widths_, self.weights_
            tuned = tune(x, targets, start, self.epochs, self.rate)
            self.centres_, self.widths_, self.weights_ = tuned

    def outputs(self, x: Floats) -> Floats:
        """Return the (samples, classes) outputs, before they are normalised."""
        return _hidden(x, self.centres_, self.widths_) @ self.weights_

    def respond(self, x: Floats) -> Profiles:
        return Profiles.of(normalise(self.outputs(x))[None])

    def _cluster(self, x: Floats) -> Floats:
        k = min(self.centres, len(np.unique(x.round(6), axis=0)))
        return KMeans(k, random_state=self.random_state).fit(x).cluster_centers_


def widths_of(centres: Floats) -> Floats:
    """Return each centre's width: its mean distance to the nearest other centres."""
    if len(centres) == 1:
        return np.ones(1)
    distances = np.sort(squared_distances(centres, centres), axis=1) ** 0.5
    return distances[:, 1 : NEIGHBOURS + 1].mean(axis=1).clip(min=MIN_WIDTH)


def output_layer(x: Floats, centres: Floats, widths: Floats, targets: Floats) -> Floats:
    """Solve for the (centres + 1, classes) output weights by least squares, the bias last."""
    return np.linalg.pinv(_hidden(x, centres, widths), rtol=1e-10) @ targets


def _hidden(x: Floats, centres: Floats, widths: Floats) -> Floats:
    activity = np.exp(-squared_distances(x, centres) / (2 * widths**2))
    return np.column_stack([activity, np.ones(len(x))])


def tune(x: Floats, targets: Floats, start: Parameters, epochs: int, rate: float) -> Parameters:
    """Tune all parameters by full-batch Adam on the squared error, and return the best step's."""
    import torch  # two phases do without it

    from paretofuse.device import device, our_kernels

    inputs, wanted = (torch.tensor(array, device=device()) for array in (x, targets))
    tuned = [
        torch.tensor(array, device=device(), requires_grad=True)
        for array in (start[0], np.log(start[1]), start[2])  # logs keep the widths positive
    ]
    centres, log_widths, weights = tuned
    optimiser = torch.optim.Adam(tuned, rate)
    norms, lowest, best = inputs.square().sum(dim=1, keepdim=True), np.inf, start
    with our_kernels():
        for _ in range(epochs + 1):
            distances = (norms + centres.square().sum(dim=1) - 2 * inputs @ centres.T).clamp(min=0)
            hidden = torch.exp(-distances / (2 * torch.exp(2 * log_widths)))
            loss = (hidden @ weights[:-1] + weights[-1] - wanted).square().mean()
            if loss.item() < lowest:
                now = [tensor.detach().cpu().numpy().copy() for tensor in tuned]
                lowest, best = loss.item(), (now[0], np.exp(now[1]), now[2])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return best
