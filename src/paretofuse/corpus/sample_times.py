"""Finding a signal's rate, and the samples that it lost, from the times in its table."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from paretofuse.corpus.cells import seconds
from paretofuse.corpus.channels import MAX_GAP_SHARE, in_seconds
from paretofuse.errors import ContentError
from paretofuse.values import Floats, Ints

ADVICE = "Give it a `time` column in seconds, or set `sample_rate`."
DAY = 86_400
UNIX_TIMES = (5e8, 4e9)  # seconds, from 1985 to 2096
UNITS_OF_TIME = (1, 1e-3, 1e-6, 1e-9)
LATE = 0.6  # of a sample's interval; a longer delay means that a sample was lost
CLOCK_ERROR = 0.01  # by which a device's rate may differ from its nominal one

# The names that every table with a row a step may give its times, and their seconds.
SECONDS = {
    **dict.fromkeys(["time", "t", "seconds", "timestamp", "time_s", "time_(s)", "time_[s]"], 1.0),
    **dict.fromkeys(["time_ms", "time_(ms)", "time_[ms]", "timestamp_ms"], 1e-3),
}
_TIME = re.compile(
    r"(?:.*time_?stamps?|(?:(?:elapsed|unix|epoch|utc|local|clock|system|device|sensor|phone|"
    r"relative|sample|recording|date)[_/]?)?times?|elapsed|t)(?:[_(\[/]+(?P<unit>.*))?"
)
_CLOCK = r"^(?P<day>.*?)(?P<clock>(?:\d+:)?\d+:\d+)(?:[.,:](?P<part>\d+))?\s*(?P<half>[ap]m)?"


class Timing(NamedTuple):
    """A signal's sample rate, and where each row of its table falls at that rate."""

    rate: float
    places: Ints  # of each row among the samples that there would be had none been lost


def is_time(column: str) -> bool:
    """Whether a column key names the samples' times, as `unix_timestamp` and `time_[us]` do."""
    if column in SECONDS or (len(column) > 1 and in_seconds(column)):
        return True
    match = _TIME.fullmatch(column)
    unit = match and match["unit"]
    return bool(match and (not unit or in_seconds(unit) or "stamp" in column or ":" in unit))


class Times(NamedTuple):
    """The parsed time column of a table."""

    column: str
    values: Floats  # in seconds; NaN where a row has none
    lines: "pd.Index[int]"
    has_unit: bool  # if not, seconds are only assumed

    def increase(self) -> bool:
        """Return whether each time is later than the one before."""
        return bool((np.diff(self.values) > 0).all())


def read_times(cells: "pd.Series[str]", unit: str) -> Times:
    """Parse a column of numbers in a stated unit, Unix times, clock times or dates with times."""
    name = str(cells.name)
    if not pd.api.types.is_numeric_dtype(cells) and cells.astype(str).str.contains(":").any():
        return Times(name, _clock_times(cells), cells.index, True)
    values = seconds(cells.to_frame("time"))[:, 0]
    match = _TIME.fullmatch(name)
    size = in_seconds(unit) or in_seconds((match["unit"] or "") if match else name)
    first = next(iter(values[~np.isnan(values)]), 0)
    unix = (step for step in UNITS_OF_TIME if UNIX_TIMES[0] < first * step < UNIX_TIMES[1])
    size = size or next(unix, None)
    return Times(name, values * (size or 1), cells.index, size is not None)


def _clock_times(cells: "pd.Series[str]") -> Floats:
    text = cells.astype(str).str.strip("'[] ")
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if dates.count() == text.count():
        return (dates - dates.min()).dt.total_seconds().to_numpy(float)
    # Other dates are ambiguous (01/02), but the time of day is all that matters within a day.
    parts = text.str.lower().str.extract(_CLOCK)
    clock = (parts["clock"] + "." + parts["part"].fillna("0")).fillna(text)
    times = seconds(clock.to_frame("time"))[:, 0]
    times = np.where(parts["half"].notna(), times % (DAY / 2), times)
    times += DAY / 2 * (parts["half"] == "pm").to_numpy(bool)
    known = ~np.isnan(times)
    days = parts["day"][known].fillna("")
    midnights = np.diff(times[known], prepend=times[known][:1]) < -DAY / 2
    if (skipped := (days != days.shift().bfill()) & ~midnights).any():
        raise ContentError(f"line {skipped.idxmax()} is from another day. Split the file.")
    times[known] += DAY * midnights.cumsum()
    return times


def measured_timing(times: Times) -> Timing:
    """Infer the rate and the lost samples from a table that gives each sample its own time."""
    column, values, lines, _ = times
    if np.isnan(values).any():
        line = lines[np.isnan(values)][0]
        raise ContentError(f"line {line} has no {column}. Fill it in, or set `sample_rate`.")
    steps = np.diff(values)
    if not times.increase():
        line = lines[1 + np.argmin(steps > 0)]
        raise ContentError(f"line {line}: its {column} is not later than the one before. {ADVICE}")
    # Times are often rounded, so the usual step only counts samples; the rate is from the whole.
    counts = np.maximum(1, np.floor(steps / np.median(steps) + 1 - LATE))
    short = counts <= 2
    interval = steps[short].sum() / counts[short].sum()
    counts[~short] = np.round(steps[~short] / interval)
    places = sample_positions(counts, lines)
    return Timing(float(f"{places[-1] / (values[-1] - values[0]):.9g}"), places)


def checked_timing(times: Times, rate: float, source: str) -> Timing:
    """The timing at a stated rate, which the times must bear out.

    They may be coarse, shared by a packet of samples, or those of arrival. `source` says where
    the rate was stated.
    """
    (rows,) = np.nonzero(~np.isnan(times.values))
    rows = rows[np.diff(times.values[rows], prepend=np.nan) != 0]
    counts = np.ones(len(times.values) - 1)
    if len(rows) < 2:
        return Timing(rate, sample_positions(counts, times.lines))
    if rows[1] > 1 and len(rows) > 2:  # the recording began in the midst of a coarse clock's tick
        rows = rows[1:]
    stamps = times.values[rows] - times.values[rows[0]]
    # Without a unit, the column may be in any of these, or may count the samples.
    for size in [1] if times.has_unit else [*UNITS_OF_TIME, 1 / rate]:
        lag = stamps * size * rate - rows
        lost = _lost_samples(lag, window=max(128, round(2 * rate * len(rows) / len(counts))))
        unexplained = abs(lag[-1] - lag[0] - lost.sum())
        jitter = min(-np.diff(lag).min(initial=0), 0.1 * rows[-1])
        if unexplained <= CLOCK_ERROR * rows[-1] + jitter + LATE and np.mean(lost > 0) < 0.5:
            counts[rows[1:] - 1] += lost
            return Timing(rate, sample_positions(counts, times.lines))
    if (back := np.diff(stamps) < -max(stamps.max() / 10, 0)).any() or stamps[-1] <= 0:
        line = times.lines[rows[1 + back.argmax()]]
        raise ContentError(f"line {line}: its {times.column} goes back. Keep one recording a file.")
    raise ContentError(
        f"its column {times.column} shows {(rows[-1] - rows[0]) / stamps[-1]:.4g} samples a "
        f"second, but {source} is {rate:g}. Correct or remove whichever is wrong."
    )


def _lost_samples(lag: Floats, window: int) -> Floats:
    """How many were lost between each two stamps, given how many samples late each stamp is.

    A stamp that was only delayed is made up for soon. After a loss, all stamps stay late.
    """
    # It is slow to import, and tables of features do without.
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    steps = np.diff(lag)
    latest_before = maximum_filter1d(lag, window, mode="nearest", origin=(window - 1) // 2)[:-1]
    earliest_after = minimum_filter1d(lag, window, mode="nearest", origin=-(window // 2))[1:]
    # Near either end there are too few stamps to tell jitter from a loss of the same size.
    inside = np.minimum(np.arange(len(steps)), np.arange(len(steps))[::-1]) >= window / 2
    margin = LATE + np.where(inside, 0, -steps.min(initial=0))
    return np.where(earliest_after - latest_before >= margin, np.round(steps), 0)


def sample_positions(counts: Floats, lines: "pd.Index[int]") -> Ints:
    """Return each row's sample number, given the number of samples from each row to the next."""
    if len(lines) < (1 - MAX_GAP_SHARE) * counts.sum():
        line = lines[1 + counts.argmax()]
        raise ContentError(f"most of it is gaps, the longest before line {line}. Split the file.")
    return np.r_[0, counts.cumsum()].astype(int)
