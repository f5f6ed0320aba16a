"""Timing the prediction of one sample. Times are cached like any stage, so results repeat."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paretofuse.engine.graph import Phase, Ref, delayed, unhashed, value_of
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.extraction import extract_file
from paretofuse.inputs.resolved import ClipFiles, hashed_arguments
from paretofuse.model.inference import member_profiles
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.member_inputs import training_rows
from paretofuse.pipeline.members import PlannedMember
from paretofuse.values import Bools, Dataset, FitResult, Fold, Ints

SAMPLES_TIMED = 5


def time_extraction(
    extractor: str, arguments: dict[str, Any], urls: list[str], locations: dict[str, str]
) -> float:
    """Return the milliseconds that it takes to extract the features of one file."""
    reader = EXTRACTORS.build(extractor, arguments | locations)
    return _milliseconds([partial(extract_file, reader, url) for url in urls])


def time_member(fold: Fold, member: FitResult, datasets: list[Dataset]) -> float:
    """Return the milliseconds that it takes a member to predict one sample."""
    rows = training_rows(fold, fold.outer, datasets)[:SAMPLES_TIMED, None]
    ask = partial(member_profiles, member.model, datasets, n_classes=fold.n_classes)
    return _milliseconds([partial(ask, rows=row) for row in rows])


def subset_milliseconds(
    inputs: list[list[str]],
    members: list[float],
    extractions: dict[str, float | None],
    masks: Bools,
) -> Ints:
    """Return the time of each subset of the members. A modality that they share is paid once."""
    reads = np.array([[name in own for name in extractions] for own in inputs])
    extraction = (masks @ reads) @ np.array([each or 0 for each in extractions.values()])
    return np.ceil(extraction + masks @ np.array(members)).astype(int)


def _milliseconds(calls: list[Callable[[], object]]) -> float:
    """Return the median processor time, which load changes little, after one warm-up call."""
    times = []
    for call in calls[:1] + calls:
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return float(f"{1000 * np.median(times[1:]):.2g}")


class PlannedCosts(NamedTuple):
    """The milliseconds a sample of each member, and of extracting each modality."""

    modalities: list[list[str]]  # that each member reads
    members: list[Ref[float]]
    extractions: dict[str, Ref[float] | None]  # a table is free


def plan_costs(layout: Layout, members: list[PlannedMember]) -> PlannedCosts:
    """Plan the timing of these members, and of extracting each modality from files."""

    def of_member(member: PlannedMember) -> Ref[float]:
        timing = delayed(time_member)(
            fold=value_of(layout.final.ref),
            member=value_of(member.fitted),
            datasets=value_of([layout.inputs[name] for name in member.modalities]),
        )
        return layout.graph.add(timing, f"Time {member.name}", Phase.FUSE)

    def of_extraction(name: str, clips: ClipFiles) -> Ref[float]:
        # The clips with the lowest digests, which seldom change when more are added.
        urls = {d: url for d, url in zip(clips.digests, clips.urls, strict=True) if d and url}
        digests, settings = sorted(urls)[:SAMPLES_TIMED], clips.settings
        timing = delayed(time_extraction, uses=settings, identity=digests)(
            extractor=settings.extractor,
            arguments=hashed_arguments(settings),
            urls=unhashed([urls[digest] for digest in digests]),
            locations=unhashed(settings.locations()),
        )
        seconds = (1 + SAMPLES_TIMED) * settings.seconds_per_clip
        return layout.graph.add(timing, f"Time extracting {name}", Phase.FUSE, seconds=seconds)

    return PlannedCosts(
        [member.modalities for member in members],
        [of_member(member) for member in members],
        {
            name: of_extraction(name, files) if isinstance(files, ClipFiles) else None
            for name, files in layout.data.modalities.items()
        },
    )
