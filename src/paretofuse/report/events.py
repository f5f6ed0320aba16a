"""What a report on event detection adds: the scores by event, and stretches in place of frames."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from paretofuse.model.events import time_columns
from paretofuse.report.content import Section, Table, as_percent, as_text, percent, tabulate
from paretofuse.values.frames import breaks, recording_of, stretches

if TYPE_CHECKING:
    from paretofuse.report.result import Result

RATES = ("precision", "recall", "f1")


def held_out_stretches(result: "Result") -> pd.DataFrame:
    """A row for each stretch of a tested recording in which truth and decision stay the same."""
    samples, tested, corpus = result.samples, result.headline, result.plan.layout.corpus
    assert samples.times is not None
    assert result.bundle.detector
    truth, classes = samples.labels[tested.rows], np.array(samples.classes, object)
    pairs = truth * len(classes) + tested.predicted
    starts, ends = stretches(pairs, breaks(samples.times, tested.rows))
    owners = recording_of(samples.times)[tested.rows[starts]]
    return pd.DataFrame(
        {
            "id": [corpus.manifest.ids[row] for row in owners],
            "group": [corpus.groups[row] if corpus.groups else "" for row in owners],
            "fold": [tested.folds[start] for start in starts],
            **time_columns(samples.times[tested.rows], starts, ends, result.bundle.detector.rate),
            "truth": classes[truth[starts]],
            "predicted": classes[tested.predicted[starts]],
        }
    )


def tuning(result: "Result") -> dict[str, Any] | None:
    """What the final model's inner folds chose."""
    if not (detector := result.bundle.detector):
        return None
    thresholds = zip(result.samples.classes[1:], detector.thresholds.tolist(), strict=True)
    weights = result.weights.get(result.plan.layout.final.name)
    return {"thresholds": dict(thresholds), "weights": weights}


def event_summary(result: "Result") -> dict[str, Any]:
    chosen = tuning(result)
    return {"detector": chosen, "gaps": result.gaps} if chosen else {}


def event_table(result: "Result") -> Table:
    records = [
        _record(name, system.scores["events"], 1 - system.scores["accuracy"])
        for name, system in result.systems.items()
    ]
    by_class = result.headline.scores["events"]["by_class"]
    if len(by_class) > 1:
        pairs = zip(result.samples.classes[1:], by_class, strict=True)
        records[1:1] = [_record(f"… {name}", scores, None) for name, scores in pairs]
    columns = {
        "System": as_text("system"),
        "Frame error %": lambda r: "" if r["frame_error"] is None else percent(r["frame_error"]),
        "Detected": as_text("detected"),
        **{f"{rate.capitalize()} %": as_percent(rate) for rate in RATES},
    }
    return tabulate("events", records, columns)


def event_sections(result: "Result") -> list[Section]:
    if not (chosen := tuning(result)):
        return []
    thresholds = ", ".join(f"{name} {value:.2f}" for name, value in chosen["thresholds"].items())
    text = (
        f"Of {result.headline.scores['events']['true']} true events, each is found if a detection "
        f"overlaps it, and a detection can find only one. "
        f"The final model's thresholds: {thresholds}."
    )
    return [Section("Events", "events", [text], table=event_table(result))]


def _record(name: str, events: dict[str, Any], frame_error: float | None) -> dict[str, Any]:
    counts = {key: events[key] for key in ("true", "detected", "matched", *RATES)}
    return {"system": name, "frame_error": frame_error, **counts}
