"""What a report on event detection adds: the scores by event, and stretches in place of frames."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from paretofuse.model.events import time_columns
from paretofuse.report.content import Section, Table, percent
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
    members = result.bundle.members
    owners = np.repeat(list(members), [member.n_profiles for member in members.values()])
    weights = detector.weights
    return {
        "thresholds": dict(
            zip(result.samples.classes[1:], detector.thresholds.tolist(), strict=True)
        ),
        "weights": None
        if weights is None
        else {n: float(weights[owners == n].sum()) for n in members},
    }


def event_summary(result: "Result") -> dict[str, Any]:
    chosen = tuning(result)
    return {"detector": chosen, "gaps": result.gaps} if chosen else {}


def event_table(result: "Result") -> Table:
    rows = [
        [name, percent(1 - system.scores["accuracy"]), *_event_cells(system.scores["events"])]
        for name, system in result.systems.items()
    ]
    by_class = result.headline.scores["events"]["by_class"]
    if len(by_class) > 1:
        pairs = zip(result.samples.classes[1:], by_class, strict=True)
        rows[1:1] = [[f"… {name}", "", *_event_cells(scores)] for name, scores in pairs]
    return Table(["", "Frame error %", "Detected", "Precision %", "Recall %", "F1 %"], rows)


def event_sections(result: "Result") -> list[Section]:
    if not (chosen := tuning(result)):
        return []
    text = [
        f"Of {result.headline.scores['events']['true']} true events, each is found if a detection "
        "overlaps it, and a detection can find only one.",
        *(
            f"The final model's {what}: {', '.join(f'{n} {v:.2f}' for n, v in values.items())}."
            for what, values in chosen.items()
            if values
        ),
    ]
    return [Section("Events", "events", text, table=event_table(result))]


def _event_cells(scores: dict[str, Any]) -> list[str]:
    return [str(scores["detected"]), *(percent(scores[rate]) for rate in RATES)]
