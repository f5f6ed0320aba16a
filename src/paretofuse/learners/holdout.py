"""The data of one split, as a learner sees it."""

from typing import NamedTuple

from paretofuse.values import Floats, Ints


class Holdout(NamedTuple):
    x_train: Floats
    y_train: Ints  # labels run from 0
    x_test: Floats
    y_test: Ints
