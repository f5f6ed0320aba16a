"""A learner: the nearer a class's mean, the likelier the class."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from paretofuse.learners.base import Learner
from paretofuse.values import Floats, Ints, Profiles


class Centroids(Learner):
    def __init__(self, temperature: float = 1.0) -> None:
        self.temperature = temperature

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        # Attributes that end in an underscore are what the store and the model's bundle save.
        self.means_ = np.array([x[y == label].mean(axis=0) for label in range(n_classes)])

    def respond(self, x: Floats) -> Profiles:
        return Profiles.of(softmax(-cdist(x, self.means_) / self.temperature, axis=1)[None])
