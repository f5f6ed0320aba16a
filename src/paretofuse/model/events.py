"""Detecting events in new recordings with a saved model."""

import numpy as np
import pandas as pd

from paretofuse.features.datasets import durations, on_clock
from paretofuse.model.member import decide
from paretofuse.values import Bundle, Dataset, Floats, Ints
from paretofuse.values.frames import BACKGROUND, breaks, frame_times, recording_of, stretches


def find_events(bundle: Bundle, ids: list[str], streams: dict[str, Dataset]) -> pd.DataFrame:
    """A row an event. Its `score` is the mean of its class's smoothed score."""
    assert bundle.detector
    rate = bundle.detector.rate
    times = frame_times(durations(list(streams.values())), rate)
    frames = {name: on_clock(stream, times, rate) for name, stream in streams.items()}
    decided = decide(bundle, frames, np.arange(len(times)))
    labels, scores = decided.votes[0], decided.proba[0]
    starts, ends = stretches(labels, breaks(times))
    is_event = labels[starts] != BACKGROUND
    starts, ends = starts[is_event], ends[is_event]
    spans = list(map(slice, starts, ends))
    return pd.DataFrame(
        {
            "id": np.array(ids, object)[recording_of(times)[starts]],
            "predicted": np.array(bundle.classes, object)[labels[starts]],
            **time_columns(times, starts, ends, rate),
            "score": np.array([scores[span, labels[span.start]].mean() for span in spans]),
            "modalities_used": np.array(
                ["+".join(n for n in frames if frames[n].present[span].any()) for span in spans],
                object,
            ),
        }
    )


def time_columns(times: Floats, starts: Ints, ends: Ints, rate: float) -> dict[str, Floats]:
    """The outer edges of stretches of frames, in seconds."""
    half = 0.5 / rate
    return {"start": (times[starts] - half).round(6), "end": (times[ends - 1] + half).round(6)}
