"""How often the 95% intervals cover the truth, in simulated studies whose truth is known."""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from benchmarks.bench import percent
from paretofuse.evaluation.intervals import difference_interval, score_interval
from paretofuse.evaluation.scores import summarise
from paretofuse.targets.metrics import UAR

STUDIES = 2000
GROUPS = [3, 5, 10, 30]
ACCURACIES = [0.5, 0.7, 0.9, 0.95, 0.98]
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def logit_normal(deviation):
    def draw(rng, accuracy, shape):
        def error(centre):
            return np.average(expit(centre + deviation * NODES), weights=NODE_WEIGHTS) - accuracy

        return expit(brentq(error, -20, 20) + deviation * rng.normal(size=shape))

    return draw


def beta(correlation):
    def draw(rng, accuracy, shape):
        return rng.beta(*np.array([accuracy, 1 - accuracy]) * (1 / correlation - 1), shape)

    return draw


# How the groups' true accuracies are spread around the population's.
SPREADS = [logit_normal(0), logit_normal(0.5), logit_normal(1), beta(0.1), beta(0.25)]


def designs(rng, n_groups):
    """Samples by study, group and class: small, large and unequal groups, then patients."""
    shape = STUDIES, n_groups
    yield np.full((*shape, 2), 6)
    yield np.full((*shape, 6), 30)
    yield 1 + rng.poisson(rng.lognormal(2, 0.8, (*shape, 1)) * [2, 1, 0.3])
    yield np.broadcast_to(20 * np.eye(2, dtype=int)[np.arange(n_groups) % 2], (*shape, 2))


def coverage(intervals, truth):
    low, high = np.transpose(intervals)
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def of_scores(rng, n_groups, accuracy):
    for draw, counts in product(SPREADS, designs(rng, n_groups)):
        hits = rng.binomial(counts, draw(rng, accuracy, (STUDIES, n_groups, 1)))
        studies = zip(hits, counts, strict=True)
        yield coverage([score_interval(*study, UAR) for study in studies], accuracy)


def of_differences(rng, n_groups, accuracy):
    """The second system mends two in five of the first's errors, and makes half as many anew."""
    mended, spoiled = 0.4, 0.2 * (1 - accuracy) / accuracy
    for draw, counts in product(SPREADS, designs(rng, n_groups)):
        shape = STUDIES, n_groups, 1
        hits = rng.binomial(counts, draw(rng, accuracy, shape))
        gained = rng.binomial(counts - hits, logit_normal(0.5)(rng, mended, shape))
        lost = rng.binomial(hits, logit_normal(0.5)(rng, spoiled, shape))
        studies = zip(hits, hits + gained - lost, hits - lost, counts, strict=True)
        yield coverage([difference_interval(*s, UAR) for s in studies], 0.2 * (1 - accuracy))


def cross_validated(rng, n_groups, distance, per_class=15, width=10, offset=0.5):
    """Hold out each speaker from a nearest-mean classifier, so that the folds share training data.

    The truth is the accuracy on new speakers of the classifier that is trained on all of them.
    """
    truth, groups = np.tile([0, 1], n_groups * per_class), np.repeat(range(n_groups), 2 * per_class)
    centres = np.outer([-0.5, 0.5], distance * np.eye(width)[0])
    speakers = rng.normal(0, offset, (n_groups, 2, width))
    x = (centres + speakers)[groups, truth] + rng.normal(size=(len(truth), width))
    means = x.reshape(n_groups, per_class, 2, width).mean(axis=1)
    others = (means.sum(axis=0) - means) / (n_groups - 1)
    predicted = np.linalg.norm(x[:, None] - others[groups], axis=2).argmin(axis=1)
    first, second = means.mean(axis=0)
    axis = (second - first) / np.linalg.norm(second - first)
    margins = (centres - (first + second) / 2) @ axis * [-1, 1]
    low, high = summarise(truth, predicted, groups, 2)["uar_interval"]
    true_accuracy = ndtr(margins / np.hypot(1, offset)).mean()
    return true_accuracy, low <= true_accuracy <= high


def rows(bench):
    rng = np.random.default_rng(0)
    for title, simulate in ("Score", of_scores), ("Difference", of_differences):
        for accuracy in ACCURACIES:
            row = {f"{title}: accuracy %": f"{100 * accuracy:.0f}"}
            for n_groups in GROUPS:
                covered, widths = np.transpose([*simulate(rng, n_groups, accuracy)])
                row[f"{n_groups} groups"] = f"{percent(covered.min())} ({100 * widths.mean():.0f})"
            yield row
    for distance in 0, 0.5, 1, 2, 3, 4.8:
        found = {n: [cross_validated(rng, n, distance) for _ in range(STUDIES)] for n in GROUPS}
        means = {n: np.mean(studies, axis=0) for n, studies in found.items()}
        span = f"{100 * means[GROUPS[0]][0]:.0f} to {100 * means[GROUPS[-1]][0]:.0f}"
        yield {"Cross-validated: accuracy %": span} | {
            f"{n} groups": percent(covered) for n, (_, covered) in means.items()
        }
