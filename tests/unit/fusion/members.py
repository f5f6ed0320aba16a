"""Rules and made-up members for the fusion tests."""

import numpy as np

from paretofuse.fusion.catalog import RULES
from paretofuse.values import Profiles


def build(name, **settings):
    return RULES.parse({"rule": name, **settings}).build()


def noisy_members(rng, n_classes=3, n_samples=120, skill=2.5, shift=0):
    y = np.arange(n_samples) % n_classes
    weights = 1 + skill * np.eye(n_classes)[(y + shift) % n_classes]
    draws = rng.gamma(weights, size=(3, n_samples, n_classes))
    return Profiles.of(draws / draws.sum(axis=2, keepdims=True)), y
