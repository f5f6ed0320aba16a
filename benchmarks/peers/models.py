"""The fitness function as people write it with scikit-learn."""

import numpy as np
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier

HIDDEN, EPOCHS, RATE = 16, 100, 0.01


def network(n_training_samples):
    """Full-batch Adam with no early stop, as in our wrapper."""
    return MLPClassifier(
        (HIDDEN,),
        learning_rate_init=RATE,
        batch_size=n_training_samples,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS + 1,
        random_state=0,
    )


def pooled_accuracy(model, x, y, folds):
    right = (
        clone(model).fit(x[train], y[train]).predict(x[test]) == y[test] for train, test in folds
    )
    return np.concatenate([*right]).mean()
