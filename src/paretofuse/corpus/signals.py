"""Reading a recording's channels from EDF, BDF or a table with a column a channel."""

import warnings
from typing import IO, Any, NamedTuple

import edfio
import numpy as np
import pandas as pd

from paretofuse.corpus.cells import UNKNOWN_NUMBER, number_columns, numbers
from paretofuse.corpus.segments import parsed, span_of
from paretofuse.corpus.tables import Header, column_key, find_header, first_rows, read_rows
from paretofuse.errors import ContentError
from paretofuse.values import Floats

EDF_READERS: dict[bytes, Any] = {b"0       ": edfio.read_edf, b"\xffBIOSEMI": edfio.read_bdf}
RECORD_COUNT = slice(236, 244)  # in the header of either
MICROVOLTS = {"V": 1e6, "mV": 1e3, "nV": 1e-3}
SECONDS = {
    **dict.fromkeys(["time", "t", "seconds", "timestamp", "time_s", "time_(s)", "time_[s]"], 1.0),
    **dict.fromkeys(["time_ms", "time_(ms)", "time_[ms]", "timestamp_ms"], 1e-3),
}


class Channel(NamedTuple):
    values: Floats  # evenly spaced; NaN where a sample is unknown
    rate: float


def clip_channels(file: IO[bytes], sample_rate: float | None) -> dict[str, Channel]:
    """The channels of a whole file or of a segment, whose times count from the first sample."""
    channels = parsed(file, read_channels, sample_rate)
    if not (span := span_of(file)):
        return channels
    span.expect_within(max((len(values) / rate for values, rate in channels.values()), default=0))
    return {name: Channel(each[span.at(rate)], rate) for name, (each, rate) in channels.items()}


def read_channels(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    """By column key. A table needs a time column or `sample_rate`; EDF knows its own rates."""
    return _read_edf(data) if data[:8] in EDF_READERS else _read_table(data, sample_rate)


def _read_edf(data: bytes) -> dict[str, Channel]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a wrong length, which we check below
            edf = EDF_READERS[data[:8]](data, header_encoding="latin-1")
            found, stated = edf.num_data_records, int(data[RECORD_COUNT])
            continuous = not found or not edf.reserved.endswith("+D") or edf.is_continuous
            # Recorders differ in their units, which would tell them apart.
            channels = [
                Channel(s.data * MICROVOLTS.get(s.physical_dimension, 1), s.sampling_frequency)
                for s in edf.signals
            ]
    except (ValueError, IndexError, ArithmeticError):
        raise ContentError("its EDF header is damaged. Export the recording again.") from None
    if found < max(stated, 1):  # a recorder that was never stopped states -1
        raise ContentError(f"it breaks off after {found} of {stated} records. Copy it again.")
    if not continuous:
        raise ContentError("its recording is interrupted (EDF+D). Export each part on its own.")
    labels = pd.Series([column_key(label).rstrip(".") for label in edf.labels], dtype=str)
    repeats = labels.groupby(labels).cumcount()
    names = labels.where(repeats == 0, labels + "_" + (repeats + 1).astype(str))
    return dict(zip(names, channels, strict=True))


def _read_table(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    rows = read_rows(_header(data), as_text=())
    columns = [name for name in number_columns(rows) if name not in SECONDS]
    if len(rows) < 2 or not columns:
        raise ContentError("it holds no signal. Give it a column a channel and a row a sample.")
    values = numbers(rows[columns], np.float64)
    if sample_rate is None:
        sample_rate, places = _timing(rows)
        spaced = np.full((places[-1] + 1, len(columns)), np.nan)
        spaced[places] = values
        values = spaced
    return {name: Channel(each, sample_rate) for name, each in zip(columns, values.T, strict=True)}


def _header(data: bytes) -> Header:
    """The row with a time column, or else the last row of words above the numbers."""
    header = find_header(data, lambda columns: not SECONDS.keys().isdisjoint(columns))
    if not SECONDS.keys().isdisjoint(header.columns):
        return header
    if words := [row for row in first_rows(header.sheet) if _is_words(row.columns)]:
        return words[-1]
    raise ContentError("it has no header. Add a row that names each channel, as in time,ecg.")


def _is_words(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in UNKNOWN_NUMBER]
    return bool(filled) and all(cell[0].isalpha() for cell in filled)


def _timing(rows: pd.DataFrame) -> tuple[float, list[int]]:
    """The sample rate, and each row's place at that rate: a sensor may have dropped some."""
    advice = "Give it a `time` column in seconds, or set `sample_rate`."
    column = next((name for name in number_columns(rows) if name in SECONDS), None)
    if column is None:
        raise ContentError(f"it does not say how often it was sampled. {advice}")
    times = numbers(rows[[column]], np.float64)[:, 0] * SECONDS[column]
    if np.isnan(times).any():
        raise ContentError(f"line {rows.index[np.isnan(times)][0]} has no {column}. Fill it in.")
    steps = np.diff(times)
    if not (steps > 0).all():
        line = rows.index[1 + np.argmin(steps > 0)]
        raise ContentError(f"line {line}: its {column} is not later than the one before. {advice}")
    # Times are often rounded, so the usual step only counts samples; the rate is from the whole.
    places = np.r_[0, np.maximum(1, np.floor(steps / np.median(steps) + 0.4)).cumsum()]
    if places[-1] > 2 * len(rows):
        line = rows.index[1 + steps.argmax()]
        raise ContentError(f"most of it is gaps, the longest before line {line}. Split the file.")
    return float(f"{places[-1] / (times[-1] - times[0]):.9g}"), places.astype(int).tolist()
