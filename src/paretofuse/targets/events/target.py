"""How events are decided, scored and written out. The samples are frames, each with a class."""

from typing import Any, ClassVar

import numpy as np

from paretofuse.features.datasets import durations, on_clock
from paretofuse.targets.base import Fuser, HeldOut, OutputRows, evenly_spaced
from paretofuse.targets.classes.target import Classification
from paretofuse.targets.events.detection import Frames, detect, tune
from paretofuse.values import (
    Bools,
    Bundle,
    Dataset,
    Detector,
    Evaluation,
    FitResult,
    Floats,
    Fold,
    Ints,
    Profiles,
    Samples,
    Series,
    Timing,
)
from paretofuse.values.frames import BACKGROUND, breaks, frame_times, recording_of, stretches

STRETCHES, FRAMES_IN_A_STRETCH = 10, 100  # that stand for a corpus when a model is examined


class EventDetection(Classification):
    """Frames are classified and then joined into events, so they stay beside their neighbours."""

    name = "events"
    score_fields = (*Classification.score_fields, "events")
    card_fields = ("classes", "detector")
    sample_noun, output_noun = "frame", "event"
    fusion_step = "Detect events"
    has_row_labels, is_sequential, is_tuned = False, True, True
    refusals: ClassVar[dict[str, str]] = {
        "evaluate": "A detector is scored in a run. Name the test set in corpus.split.",
        "promote": "detects events, and a frozen set has one label a sample. "
        "Score it on a fixed test set with corpus.split, and move its alias by hand.",
    }

    def partition(self, labels: Ints, groups: Ints | None, n_parts: int) -> Ints:
        if groups is None:
            return np.arange(len(labels)) * n_parts // len(labels)
        return super().partition(labels, groups, n_parts)

    def typical_rows(self, fold: Fold, most: int) -> Ints:
        train = fold.outer.train
        starts = evenly_spaced(np.arange(len(train)), STRETCHES)
        places = np.unique(starts[:, None] + np.arange(FRAMES_IN_A_STRETCH))
        return train[places[places < len(train)]]

    def fewest_steps(self, needed: int) -> int:
        return 1  # a frame's window is padded at the ends of its recording

    def model_inputs(self, model: Bundle, datasets: dict[str, Dataset]) -> dict[str, Dataset]:
        rate = _detector(model).rate
        times = frame_times(durations(list(datasets.values())), rate)
        return {name: on_clock(stream, times, rate) for name, stream in datasets.items()}

    def tune(
        self, fuser: Fuser, series: Series, fold: Fold, rows: Ints, settings: dict[str, Any]
    ) -> Fuser:
        assert fold.times is not None
        frames = Frames(fuser.rule, series.profiles, breaks(fold.times, rows))
        return Fuser(fuser.rule, tune(frames, fold.labels[rows], **settings))

    def tuned_weights(self, fusion: FitResult) -> Floats | None:
        return _detector(fusion).weights

    def decide(
        self, fuser: Fuser, series: Series, timing: Timing, times: Floats | None, rows: Ints
    ) -> Profiles:
        if not len(rows):  # the final fold tests nothing
            return super().decide(fuser, series, timing, times, rows)
        assert times is not None
        return detect(_detector(fuser), Frames(fuser.rule, series.profiles, breaks(times, rows)))

    def scores(self, samples: Samples, held_out: HeldOut) -> dict[str, Any]:
        assert samples.times is not None
        truth, broken = samples.labels[held_out.rows], breaks(samples.times, held_out.rows)
        events = event_scores(truth, held_out.answers.votes[0], broken, len(samples.classes))
        return super().scores(samples, held_out) | {"events": events}

    def held_out_rows(self, model: Bundle, samples: Samples, tested: Evaluation) -> OutputRows:
        """Return a row for each stretch in which the truth and the decision stay the same."""
        assert samples.times is not None
        truth, classes = samples.labels[tested.rows], np.array(samples.classes, object)
        pairs = truth * len(classes) + tested.predicted
        starts, ends = stretches(pairs, breaks(samples.times, tested.rows))
        columns = {
            **_edges(model, samples.times[tested.rows], starts, ends),
            "truth": classes[truth[starts]],
            "predicted": classes[tested.predicted[starts]],
        }
        return OutputRows(recording_of(samples.times)[tested.rows[starts]], starts, columns)

    def predicted_rows(
        self, model: Bundle, datasets: dict[str, Dataset], answers: Profiles
    ) -> OutputRows:
        """Return a row for each event. Its `score` is the mean of its class's smoothed score."""
        times = next(iter(datasets.values())).times
        assert times is not None
        labels, scores = answers.votes[0], answers.proba[0]
        starts, ends = stretches(labels, breaks(times))
        is_event = labels[starts] != BACKGROUND
        starts, ends = starts[is_event], ends[is_event]
        spans = list(map(slice, starts, ends))
        used = ["+".join(n for n in datasets if datasets[n].present[s].any()) for s in spans]
        columns = {
            "predicted": np.array(model.classes, object)[labels[starts]],
            **_edges(model, times, starts, ends),
            "score": np.array([scores[span, labels[span.start]].mean() for span in spans]),
            "modalities_used": np.array(used, object),
        }
        return OutputRows(recording_of(times)[starts], starts, columns)

    def summary(
        self,
        model: Bundle,
        scores: dict[str, Any],
        weights: dict[str, float] | None,
        gaps: dict[str, float],
    ) -> dict[str, Any]:
        own = {"detector": {"thresholds": thresholds_of(model), "weights": weights}, "gaps": gaps}
        return super().summary(model, scores, weights, gaps) | own

    def gap_notices(self, gaps: dict[str, float]) -> list[str]:
        outcome = "A frame with no modality is in no event."
        return [f"{share:.2%} of the frames have no {n}. {outcome}" for n, share in gaps.items()]


def thresholds_of(model: Bundle) -> dict[str, float]:
    """Return, for each class of events, the score above which a frame is in one."""
    return dict(zip(model.classes[1:], _detector(model).thresholds.tolist(), strict=True))


def _detector(owner: Bundle | Fuser | FitResult) -> Detector:
    assert owner.detector
    return owner.detector


def _edges(model: Bundle, times: Floats, starts: Ints, ends: Ints) -> dict[str, Floats]:
    """Return the outer edges of stretches of frames, in seconds."""
    half = 0.5 / _detector(model).rate
    return {"start": (times[starts] - half).round(6), "end": (times[ends - 1] + half).round(6)}


def event_scores(truth: Ints, predicted: Ints, broken: Bools, n_classes: int) -> dict[str, Any]:
    """Score by event: a detection is right if it overlaps a true event that no other has claimed.

    The scores are pooled over the classes, and `by_class` has each class's but the background's.
    """
    counts = []
    for label in range(1, n_classes):
        true, detected = (_spans(each, broken, label) for each in (truth, predicted))
        counts.append((len(true), len(detected), matches(true, detected)))
    return _rates(*np.sum(counts, axis=0).tolist()) | {"by_class": [_rates(*c) for c in counts]}


def matches(true: Ints, detected: Ints) -> int:
    """Count the most one-to-one overlapping pairs among two sorted lists of (start, end)."""
    matched = left = right = 0
    while left < len(true) and right < len(detected):
        if true[left, 1] <= detected[right, 0]:
            left += 1
        elif detected[right, 1] <= true[left, 0]:
            right += 1
        else:
            matched, left, right = matched + 1, left + 1, right + 1
    return matched


def _spans(labels: Ints, broken: Bools, label: int) -> Ints:
    starts, ends = stretches(labels, broken)
    return np.column_stack([starts, ends])[labels[starts] == label]


def _rates(true: int, detected: int, matched: int) -> dict[str, Any]:
    return {
        "true": true,
        "detected": detected,
        "matched": matched,
        "precision": matched / max(detected, 1),
        "recall": matched / max(true, 1),
        "f1": 2 * matched / max(true + detected, 1),
    }
