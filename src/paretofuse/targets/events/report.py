"""What a report says about events: the scores by event, and stretches in place of samples."""

from collections.abc import Iterator
from typing import Any

from paretofuse.errors import counted
from paretofuse.report.content import (
    Section,
    Table,
    as_percent,
    as_text,
    join_with_and,
    percent,
    tabulate,
)
from paretofuse.results.result import Result
from paretofuse.targets.classes.report import MAX_ERRORS, ClassReport, count_shown
from paretofuse.targets.events.target import thresholds_of

RATES = ("precision", "recall", "f1")


class EventReport(ClassReport):
    """The report of a detector, which adds scores by event to those by frame."""

    held_out, pooled_over, metric_prefix = "recordings", "frames", "frame "

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        assert result.plan.experiment.events
        self._settings = result.plan.experiment.events
        self._scores = result.evaluation.scores["events"]

    def claim(self) -> str:
        precision, recall, f1 = (self._scores[rate] for rate in RATES)
        return (
            f"the model finds {recall:.1%} of the events, and {precision:.1%} of its detections "
            f"are right (F1 {f1:.1%})."
        )

    def lead_sections(self) -> list[Section]:
        thresholds = (f"{c} {level:.2f}" for c, level in thresholds_of(self.result.bundle).items())
        text = (
            f"Of {self._scores['true']} true events, each is found if a detection overlaps it, and "
            f"a detection can find only one. The final model's thresholds: {', '.join(thresholds)}."
        )
        return [Section("Events", "events", [text], table=self._table())]

    def terminal_tables(self) -> list[Table]:
        table = self._table()
        header, *rows = ([row[0], *row[-len(RATES) :]] for row in (table.header, *table.rows))
        return [Table(["By event", *header[1:]], rows)]

    def worst_errors(self) -> tuple[str, Table]:
        wrong = self.result.predictions.query("truth != predicted")
        seconds = (wrong["end"] - wrong["start"]).round(6)
        worst = wrong.assign(seconds=seconds).nlargest(MAX_ERRORS, "seconds")
        columns = {
            "Recording": as_text("id"),
            "True class": as_text("truth"),
            "Taken for": as_text("predicted"),
            "From second": lambda record: f"{record['start']:.2f}",
            "Seconds": lambda record: f"{record['seconds']:.2f}",
        }
        text = f"{count_shown(len(worst), len(wrong), 'wrong interval')}, the longest first."
        return text, tabulate("worst-errors", worst.to_dict("records"), columns, left=3)

    def task_sentence(self, whose: str) -> str:
        events, n_recordings = self._settings, len(self.result.plan.layout.corpus.labels)
        return (
            f"At {events.rate:g} frames a second, we detected "
            f"{join_with_and(list(events.classes))} in {counted(n_recordings, 'recording')}{whose}."
        )

    def decision_sentences(self) -> Iterator[str]:
        events = self._settings
        level = "tuned on inner folds" if events.threshold is None else f"of {events.threshold:g}"
        yield (
            f"Scores were smoothed over {events.smoothing:g} s and cut at a threshold {level}; "
            f"gaps under {events.shortest_gap:g} s were closed, and events under "
            f"{events.shortest_event:g} s dropped."
        )

    def outcome_sentences(self) -> Iterator[str]:
        yield f"Matched one to one by overlap, detections had an F1 of {self._scores['f1']:.1%}."

    def _table(self) -> Table:
        records = [
            _record(name, system.scores["events"], 1 - system.scores["accuracy"])
            for name, system in self.result.systems.items()
        ]
        if len(by_class := self._scores["by_class"]) > 1:
            pairs = zip(self._settings.classes, by_class, strict=True)
            records[1:1] = [_record(f"… {name}", scores, None) for name, scores in pairs]
        columns = {
            "System": as_text("system"),
            "Frame error %": lambda r: (
                "" if r["frame_error"] is None else percent(r["frame_error"])
            ),
            "Detected": as_text("detected"),
            **{f"{rate.capitalize()} %": as_percent(rate) for rate in RATES},
        }
        return tabulate("events", records, columns)


def _record(name: str, events: dict[str, Any], frame_error: float | None) -> dict[str, Any]:
    counts = {key: events[key] for key in ("true", "detected", "matched", *RATES)}
    return {"system": name, "frame_error": frame_error, **counts}
