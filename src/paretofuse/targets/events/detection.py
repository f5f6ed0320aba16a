"""From the members' scores for single frames to events. Training and prediction share this path.

Fuse, smooth, threshold, close short gaps, drop short events.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from paretofuse.targets.metrics import HIT_RATES, HitRate
from paretofuse.values import Bools, Floats, Ints, Profiles
from paretofuse.values.frames import BACKGROUND, Detector, stretches

if TYPE_CHECKING:  # planning loads this module, and must not load scikit-learn
    from paretofuse.fusion.base import Rule

SHARES = np.linspace(0, 1, 11)  # of the vote, tried for each classifier
QUANTILES = np.linspace(0, 1, 21)  # of the scores within events and outside, tried as thresholds
MIN_WEIGHT = 1e-6  # a classifier with no weight still answers where the others are silent


class Frames(NamedTuple):
    """What the members say about the frames of whole recordings, and the rule that fuses it."""

    rule: "Rule"
    members: Profiles
    broken: Bools  # the frames that start a recording: nothing reaches across them


def detect(detector: Detector, frames: Frames) -> Profiles:
    """Return each frame's smoothed scores, and its class after thresholding and `postprocess`."""
    scores = _smoothed(detector, frames)
    return Profiles.of(scores[None], votes=_decide(detector, scores, frames.broken)[None])


def tune(
    frames: Frames, truth: Ints, metric: str, threshold: float | None, weigh: bool, **lengths: Any
) -> Detector:
    """Return the detector whose weights and thresholds score best on these frames.

    It is a coordinate search: each classifier's share of the weight is tried in turn, with the
    thresholds that suit it. Ties keep equal shares.
    """
    n_classifiers, _, n_classes = frames.members.proba.shape
    thresholds = np.full(n_classes - 1, np.nan if threshold is None else threshold)

    def tried(weights: Floats | None) -> tuple[float, Detector]:
        detector = Detector(**lengths, thresholds=thresholds, weights=weights)
        return _tune_thresholds(detector, frames, truth, HIT_RATES[metric])

    if not weigh or n_classifiers == 1:
        return tried(None)[1]
    best = tried(np.full(n_classifiers, 1 / n_classifiers))
    for one_hot in np.eye(n_classifiers)[: None if n_classifiers > 2 else 1]:
        assert best[1].weights is not None
        others = (best[1].weights + MIN_WEIGHT) * (1 - one_hot)
        shared_out = (share * one_hot + (1 - share) * others / others.sum() for share in SHARES)
        best = max([best, *map(tried, shared_out)], key=lambda each: each[0])
    return best[1]


def _tune_thresholds(
    detector: Detector, frames: Frames, truth: Ints, metric: HitRate
) -> tuple[float, Detector]:
    """The best score, by trying each class's threshold in turn. One that is not NaN is fixed."""
    scores, (_, members, broken) = _smoothed(detector, frames), frames
    totals = np.bincount(truth, minlength=members.n_classes)

    def tried(thresholds: Floats) -> tuple[float, Detector]:
        candidate = replace(detector, thresholds=thresholds)
        right = truth[_decide(candidate, scores, broken) == truth]
        hits = np.bincount(right, minlength=members.n_classes)
        return float(metric.from_counts(hits, totals)), candidate

    best = tried(np.nan_to_num(detector.thresholds, nan=1))
    for place in np.flatnonzero(np.isnan(detector.thresholds) & (totals[1:] > 0)):
        column, inside = scores[:, place + 1], truth == place + 1
        sides = [side for side in (inside, ~inside) if side.any()]
        levels = np.unique([np.quantile(column[side], QUANTILES) for side in sides])
        # Halfway between two levels, so that cleanly parted scores leave a margin on both sides.
        options = np.tile(best[1].thresholds, (len(levels) - 1, 1))
        options[:, place] = (levels[1:] + levels[:-1]) / 2
        trials = [best, *map(tried, options)]
        top = max(score for score, _ in trials)
        tied = [trial for trial in trials if trial[0] == top]
        best = tied[len(tied) // 2]
    return best


def _smoothed(detector: Detector, frames: Frames) -> Floats:
    """(frames, classes). A frame that no member answers for counts as background."""
    rule, members, broken = frames
    if detector.weights is None:
        fused = rule.fuse(members).proba[0]
    else:
        weights = (detector.weights[:, None] + MIN_WEIGHT) * members.present
        weighed = np.einsum("mf,mfc->fc", weights, np.nan_to_num(members.proba))
        fused = weighed / weights.sum(axis=0).clip(min=MIN_WEIGHT)[:, None]
    fused[~members.answered] = np.eye(members.n_classes)[BACKGROUND]
    recordings = np.split(fused, np.flatnonzero(broken)[1:])
    smooth = [uniform_filter1d(each, detector.smoothing, 0, mode="nearest") for each in recordings]
    return np.concatenate(smooth).clip(0, 1)


def _decide(detector: Detector, scores: Floats, broken: Bools) -> Ints:
    margins = scores[:, 1:] - detector.thresholds
    labels = np.where(margins.max(axis=1) > 0, margins.argmax(axis=1) + 1, BACKGROUND)
    return postprocess(labels, broken, detector.shortest_gap, detector.shortest_event)


def postprocess(labels: Ints, broken: Bools, shortest_gap: int, shortest_event: int) -> Ints:
    """Close the short gaps within an event, then drop the short events."""
    starts, ends = stretches(labels, broken)
    classes = labels[starts]
    before, after = np.roll(classes, 1), np.roll(classes, -1)
    enclosed = (before == after) & ~broken[starts] & ~np.roll(broken[starts], -1)
    closing = (classes == BACKGROUND) & enclosed & (ends - starts < shortest_gap)
    labels = np.repeat(np.where(closing, before, classes), ends - starts)
    starts, ends = stretches(labels, broken)
    kept = np.where(ends - starts < shortest_event, BACKGROUND, labels[starts])
    return np.repeat(kept, ends - starts)
