"""Decision templates: typical profiles of each class, of which the most similar one wins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from paretofuse.fusion.base import StackingData, TrainedRule
from paretofuse.values import Floats, Ints, Profiles

MATCHES_PER_BATCH = 2_000_000


@dataclass(eq=False, repr=False)
class DecisionTemplates(TrainedRule):
    """Score each class by the similarity of a sample's profile to the class's mean profile.

    A profile is all the classifiers' probabilities. Those of an absent classifier are ignored.
    """

    similarity: str = "squared"

    def class_templates(self, windows: Floats, series: Ints) -> Floats:
        """Return one class's templates, given its flattened profiles and the sample of each."""
        # Each series is averaged first, so that a long one weighs no more than a short one.
        return _means(windows, series).mean().to_numpy()[None]

    def learn(self, data: StackingData) -> None:
        x, classes = _flat(data.profiles), np.unique(data.y)
        found = [self.class_templates(x[data.y == c], data.series[data.y == c]) for c in classes]
        self.templates_ = np.vstack(found)
        self.owners_ = np.repeat(classes, [len(each) for each in found])

    def respond(self, profiles: Profiles) -> Floats:
        similarity = SIMILARITIES[self.similarity]
        x = _flat(profiles)
        by_class = [self.templates_[self.owners_ == owner] for owner in range(len(self.classes_))]
        batches = np.array_split(x, 1 + len(x) * len(self.templates_) // MATCHES_PER_BATCH)
        best = [
            [similarity(rows, part).max(axis=1, initial=0) for part in by_class] for rows in batches
        ]
        return np.hstack(best).T


class MultipleTemplates(DecisionTemplates):
    """Decision templates with one template for each training sample."""

    def class_templates(self, windows: Floats, series: Ints) -> Floats:
        return _means(windows, series).to_numpy()


@dataclass(eq=False, repr=False)
class ClusterTemplates(DecisionTemplates):
    """Decision templates that are the k-means centroids of each class's profiles."""

    clusters: int = 3
    random_state: int = 0

    def class_templates(self, windows: Floats, series: Ints) -> Floats:
        table = pd.DataFrame(windows)
        filled = table.fillna(table.mean()).fillna(0).to_numpy()  # only to find the clusters
        k = min(self.clusters, len(np.unique(filled.round(6), axis=0)))
        cluster = KMeans(k, random_state=self.random_state).fit_predict(filled)
        return _means(windows, cluster).to_numpy()


def _squared(x: Floats, templates: Floats) -> Floats:
    """Return the (samples, templates) similarity: 1 minus the mean squared known difference."""
    (a, has_a), (b, has_b) = ((np.nan_to_num(m), 1.0 - np.isnan(m)) for m in (x, templates))
    shared = has_a @ has_b.T
    squares = a**2 @ has_b.T + has_a @ (b**2).T - 2 * a @ b.T
    return np.where(shared > 0, 1 - squares / shared.clip(min=1), 0)


def _fuzzy(x: Floats, templates: Floats) -> Floats:
    """Return the (samples, templates) similarity: the fuzzy intersection over the union."""
    similarity = np.zeros((len(x), len(templates)))
    for column, template in zip(similarity.T, templates, strict=True):
        both, either = (np.nansum(f(x, template), axis=1) for f in (np.minimum, np.maximum))
        np.divide(both, either, out=column, where=either > 0)
    return similarity


SIMILARITIES = {"squared": _squared, "fuzzy": _fuzzy}


def _flat(profiles: Profiles) -> Floats:
    return np.hstack(list(profiles.proba))


def _means(rows: Floats, by: Ints) -> pd.DataFrame:
    return pd.DataFrame(rows).groupby(by).mean()  # pandas skips NaN
