"""Whether something that should not matter, such as the site, predicts the label by itself."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from paretofuse.evaluation.folds import partition
from paretofuse.evaluation.scores import summarise
from paretofuse.inputs.corpus import MOST_DEFAULT_FOLDS

MOST_CODES = 12  # a column of more distinct numbers is a measurement
MOST_CATEGORIES = 200
SMALLEST_RANGE = 0.02  # of the samples
# How far from chance to a perfect score the whole interval must lie. Luck rarely gets there.
MARGIN = 0.15


class Giveaway(NamedTuple):
    name: str
    uar: float
    interval: list[float]
    chance: float

    @property
    def is_alarming(self) -> bool:
        return self.interval[0] > self.chance + MARGIN * (1 - self.chance)


def giveaway(name: str, values: pd.Series, labels: list[str], groups: list[str] | None) -> Giveaway:
    """The score of a small tree that sees only these values, on groups that it has not seen."""
    classes, truth = np.unique(labels, return_inverse=True)
    units = None if groups is None else np.unique(groups, return_inverse=True)[1]
    folds = PredefinedSplit(partition(truth, units, MOST_DEFAULT_FOLDS))
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0)
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > MOST_CODES:
        x = values.to_numpy(float, na_value=np.nan)[:, None]
        tree.set_params(max_leaf_nodes=2 * len(classes), min_weight_fraction_leaf=SMALLEST_RANGE)
    else:
        words = values.astype(str).fillna("").str.strip().str.casefold()
        x = OneHotEncoder(max_categories=MOST_CATEGORIES).fit_transform(words.to_frame())
    scores = summarise(truth, cross_val_predict(tree, x, truth, cv=folds), units, len(classes))
    return Giveaway(name, float(scores["uar"]), scores["uar_interval"], 1 / len(classes))
