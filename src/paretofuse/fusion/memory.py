"""Linear associative memories: the output is the flattened profile times one matrix."""

import numpy as np

from paretofuse.fusion.base import StackingData
from paretofuse.fusion.mapping import Mapping
from paretofuse.values import Floats

CUT_OFF = 1e-10  # each classifier's columns sum to 1, so two or more are never of full rank


class Memory(Mapping):
    """With `separate`, each classifier has a memory of its own, and their outputs are averaged."""

    def __init__(self, separate: bool = False) -> None:
        self.separate = separate

    def associate(self, x: Floats, targets: Floats) -> Floats:
        raise NotImplementedError

    def learn_mapping(self, x: Floats, data: StackingData) -> None:
        targets = np.eye(len(self.classes_))[data.y]
        blocks = np.hsplit(x, len(data.profiles.proba) if self.separate else 1)
        self.weights_ = np.vstack([self.associate(each, targets) for each in blocks]) / len(blocks)

    def map(self, x: Floats) -> Floats:
        return x @ self.weights_


class HebbMemory(Memory):
    """Stacked soft confusion matrices. They favour large classes unless they are `balanced`."""

    def __init__(self, separate: bool = False, balanced: bool = False) -> None:
        self.separate = separate
        self.balanced = balanced

    def associate(self, x: Floats, targets: Floats) -> Floats:
        return x.T @ targets / (targets.sum(axis=0).clip(min=1) if self.balanced else 1)


class DeltaMemory(Memory):
    """Batch gradient descent on the squared error, from zero, at a rate of 1 / classifiers."""

    def __init__(self, separate: bool = False, steps: int = 20_000) -> None:
        self.separate = separate
        self.steps = steps

    def associate(self, x: Floats, targets: Floats) -> Floats:
        # Along each eigenvector of XᵀX the steps are a geometric series, so they are summed here.
        rate = targets.shape[1] / x.shape[1]
        curvature, axes = np.linalg.eigh(x.T @ x / len(x))
        curvature = curvature.clip(CUT_OFF**2, (1 - CUT_OFF) / rate)
        gain = -np.expm1(self.steps * np.log1p(-rate * curvature)) / curvature
        return (axes * gain) @ (axes.T @ (x.T @ targets)) / len(x)


class PseudoInverseMemory(Memory):
    def associate(self, x: Floats, targets: Floats) -> Floats:
        return np.linalg.pinv(x, rtol=CUT_OFF) @ targets
