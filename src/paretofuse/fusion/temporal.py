"""Fusing members that answer window by window. Training and prediction share this path.

CTD fuses each classifier's windows over time, then the classifiers. CDT fuses the classifiers in
each window, then the windows. Where no member has windows, the two are the same.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from paretofuse.values import Ints, Profiles, Series, Timing

if TYPE_CHECKING:
    from paretofuse.fusion.base import Rule


def line_up(members: list[Profiles], timing: Timing) -> Series:
    """Join the members' answers into the rule's input, a row a window or a row a sample."""
    if not timing.per_window:
        whole = [over_time(m.windows, timing.over_time) if m.windows else m for m in members]
        return Series.whole(Profiles.join(whole))
    series = [member.windows or Series.whole(member) for member in members]
    lengths = np.max([part.lengths for part in series], axis=0)
    return Series(Profiles.join([part.stretched(lengths) for part in series]), lengths)


def train(rule: "Rule", series: Series, y: Ints, groups: Ints | None) -> None:
    """Fit a rule to the result of `line_up`. Windows inherit their sample's label and group."""
    owners = series.owners
    rule.fit(series.profiles, y[owners], None if groups is None else groups[owners], owners)


def apply(rule: "Rule", series: Series, timing: Timing) -> Profiles:
    """Fuse the result of `line_up` into one answer for each sample."""
    fused = rule.fuse(series.profiles)
    if not timing.per_window:
        return fused
    pooled = over_time(Series(fused, series.lengths), timing.over_time)
    if fused.decision_scores is None:
        return pooled
    decided = over_time(
        Series(Profiles.of(fused.decision_scores), series.lengths), timing.over_time
    )
    return replace(decided, proba=pooled.proba, decision_scores=decided.proba)


def over_time(series: Series, rule: str) -> Profiles:
    """Pool each classifier's windows into one answer a sample, by the named fixed rule."""
    from paretofuse.fusion.fixed import BY_NAME  # planning loads this module, but no scikit-learn

    windows, starts = series.profiles, series.starts
    fused = np.empty((len(windows.proba), len(starts), windows.n_classes))
    for length in np.unique(series.lengths):
        chosen = series.lengths == length
        places = starts[chosen] + np.arange(length)[:, None]
        for k, result in enumerate(fused):
            arrays = windows.proba[k, places], windows.votes[k, places], windows.present[k, places]
            result[chosen] = BY_NAME[rule].fuse(Profiles(*arrays)).proba[0]
    unseen = None if windows.unseen is None else windows.unseen[:, starts]
    return replace(Profiles.of(fused), unseen=unseen)
