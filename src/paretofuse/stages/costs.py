"""Measuring what one sample costs. A measurement is stored like any stage, so results repeat."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.datasets import extract_file
from paretofuse.model.member import member_profiles
from paretofuse.stages.splits import training_rows
from paretofuse.values import Dataset, Fold, Tested

SAMPLES_TIMED = 5


def time_extraction(
    extractor: str, arguments: dict[str, Any], urls: list[str], **locations: str
) -> float:
    reader = EXTRACTORS.build(extractor, arguments | locations)
    return _milliseconds([partial(extract_file, reader, url) for url in urls])


def time_member(fold: Fold, member: Tested, datasets: list[Dataset]) -> float:
    rows = training_rows(fold, fold.outer, datasets)[:SAMPLES_TIMED, None]
    ask = partial(member_profiles, member.model, datasets, n_classes=fold.n_classes)
    return _milliseconds([partial(ask, rows=row) for row in rows])


def _milliseconds(calls: list[Callable[[], object]]) -> float:
    """The median processor time, which a busy machine changes little, after a call to warm up."""
    times = []
    for call in calls[:1] + calls:
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return float(f"{1000 * np.median(times[1:]):.2g}")
