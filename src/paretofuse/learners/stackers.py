"""Learners as fusion rules: a network on all the members' class probabilities."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from paretofuse.fusion.base import StackingData
from paretofuse.fusion.stacking import StackingRule
from paretofuse.learners.base import Learner
from paretofuse.learners.network import Network
from paretofuse.learners.rbf import RbfNetwork
from paretofuse.values import Fitted, Floats


class Stacker(StackingRule):
    """Base class of rules that fit a learner, to which they pass their own parameters."""

    learner: ClassVar[type[Learner]]

    def fit_stacker(self, x: Floats, data: StackingData) -> None:
        self.network_ = Fitted.of("", {}, self._new().fit(x, data.y))

    def predict_scores(self, x: Floats) -> Floats:
        network = self.network_.restore(self._new())
        return network.predict_proba(x) @ np.eye(len(self.classes_))[network.classes_]

    def _new(self) -> Any:
        return self.learner(**self.get_params())


@dataclass(eq=False, repr=False)
class NetworkStacker(Stacker):
    """Stacking by a network with one hidden layer."""

    learner = Network

    hidden: int = 16
    epochs: int = 100
    rate: float = 0.01
    random_state: int = 0


@dataclass(eq=False, repr=False)
class RbfStacker(Stacker):
    """Stacking by a radial basis function network."""

    learner = RbfNetwork

    centres: int = 5
    phases: int = 2
    random_state: int = 0
