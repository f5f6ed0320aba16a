"""Hybrid CNN training beside each of its halves, on scikit-learn's digits."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler

from paretofuse.learners.cnn import FrameCnn

TRAINING = {
    "Genetic stage alone": {"epochs": 0},
    "Hybrid": {},
    "Backpropagation alone": {"generations": 0},
}


def rows(bench):
    x, y = load_digits(return_X_y=True)
    images = StandardScaler().fit(x[:1200]).transform(x).reshape(-1, 1, 8, 8)
    for name, settings in TRAINING.items():
        networks = (FrameCnn(random_state=seed, **settings) for seed in range(5))
        fitted = (network.fit(images[:1200], y[:1200]) for network in networks)
        scores = 100 * np.array([network.score(images[1200:], y[1200:]) for network in fitted])
        spread = f"{scores.mean():.1f} ({scores.min():.1f} to {scores.max():.1f})"
        yield {"Training": name, "Accuracy %": spread}
