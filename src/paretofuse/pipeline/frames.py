"""The stages that turn recordings into frames, which are the samples of event detection."""

import numpy as np

from paretofuse.engine.graph import Graph, Phase, Ref, delayed, unhashed, value_of
from paretofuse.errors import Problems
from paretofuse.features.datasets import durations, on_clock
from paretofuse.inputs.recordings import Recordings
from paretofuse.values import Dataset, Samples
from paretofuse.values.frames import BACKGROUND, BACKGROUND_NAME, frame_times, recording_of

Span = tuple[float, float, int]  # its start, its end and its class

LEEWAY = 1.0  # seconds by which an event may start after its recording's end


def label_frames(
    recordings: Samples,
    lengths: list[Dataset],
    rate: float,
    classes: list[str],
    spans: list[list[Span]],
    ids: list[str],
) -> Samples:
    """A frame is in an event if its middle is. Where events overlap, the first class wins.

    An event too short to hold the middle of any frame gets the nearest one.
    Without groups, each recording is one, for neighbouring frames would give each other away.
    """
    seconds = durations(lengths)
    Problems(
        f"{name} lasts {length:.1f} s, but has an event that starts at {max(own)[0]:.1f} s. "
        "Check that its annotations are its own, and that their times are in seconds."
        for name, length, own in zip(ids, seconds, spans, strict=True)
        if own and max(own)[0] > length + LEEWAY
    ).raise_any()
    times = frame_times(seconds, rate)
    owners, labels = recording_of(times), np.full(len(times), BACKGROUND)
    bounds = np.searchsorted(owners, range(1, len(ids)))
    for own, ticks, marks in zip(
        spans, np.split(times, bounds), np.split(labels, bounds), strict=True
    ):
        for start, end, label in sorted(own, key=lambda span: -span[2]):
            first, last = np.searchsorted(ticks, [start, end])
            if first == last and end > max(start, 0) and start < len(ticks) / rate:
                first = np.abs(ticks - (start + end) / 2).argmin()
                last = first + 1
            marks[first:last] = label
    grouped = recordings.groups is not None
    return Samples(
        [BACKGROUND_NAME, *classes],
        labels,
        recordings.group_names if grouped else ids,
        owners if recordings.groups is None else recordings.groups[owners],
        recordings.parts and [recordings.parts[owner] for owner in owners],
        times=times,
    )


def align(samples: Samples, dataset: Dataset, rate: float) -> Dataset:
    assert samples.times is not None
    return on_clock(dataset, samples.times, rate)


def plan_frames(
    graph: Graph,
    corpus: Recordings,
    recordings: Ref[Samples],
    lengths: list[Ref[Dataset]],
    datasets: dict[str, Ref[Dataset]],
) -> tuple[Ref[Samples], dict[str, Ref[Dataset]]]:
    """Make frames the samples, and each modality a vector a frame."""
    rate, spans, ids = corpus.events.rate, corpus.spans, corpus.manifest.ids
    label = delayed(label_frames, identity=[spans, ids])(
        recordings=value_of(recordings),
        lengths=value_of(lengths),
        rate=rate,
        classes=list(corpus.events.classes),
        spans=unhashed(spans),
        ids=unhashed(ids),
    )
    samples = graph.add(label, "Label frames", Phase.PREPARE)
    return samples, {
        name: graph.add(
            delayed(align)(samples=value_of(samples), dataset=value_of(dataset), rate=rate),
            f"Align {name}",
            Phase.PREPARE,
            seconds=1e-6 * corpus.n_rows,
        )
        for name, dataset in datasets.items()
    }
