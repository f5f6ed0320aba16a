"""Reading a recording's channels from EDF, BDF or a table with a column a channel."""

import re
import warnings
from typing import IO, Any

import edfio
import numpy as np
import pandas as pd

from paretofuse.corpus.channels import (
    MICROVOLTS,
    MOST_GAPS,
    NO_UNIT,
    Channel,
    conversion,
    plain_unit,
)
from paretofuse.corpus.segments import parsed, span_of
from paretofuse.corpus.signal_tables import read_signal_table
from paretofuse.corpus.tables import column_key
from paretofuse.errors import ContentError
from paretofuse.values import Floats

READERS: dict[bytes, Any] = {b"0       ": edfio.read_edf, b"\xffBIOSEMI": edfio.read_bdf}
RECORD_COUNT = slice(236, 244)  # in the header of either
ELECTRODES = r"(?:fp|af|f|ft|fc|t|c|tp|cp|p|po|o)(?:z|[1-9]|10)"  # of the 10-10 system
_VOLTAGE = re.compile(rf"(?<![a-z])(?:e[ceokm]g|^{ELECTRODES})(?![a-z])")
# A living body and an amplifier's noise give at least this deviation, in microvolts.
FAINTEST, STRONGEST = 2, 2000
# EDF+ begins each record's annotations with the record's start and an empty text.
_RECORD_START = re.compile(rb"([+-]\d+(?:\.\d*)?)\x14\x14")


def clip_channels(file: IO[bytes], sample_rate: float | None) -> dict[str, Channel]:
    """The channels of a whole file or of a segment, whose times count from the first sample."""
    channels = parsed(file, read_channels, sample_rate)
    if not (span := span_of(file)):
        return channels
    span.expect_within(max((each.seconds for each in channels.values()), default=0))
    return {
        name: each._replace(values=each.values[span.at(each.rate)])
        for name, each in channels.items()
    }


def read_channels(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    """By column key. A table must state its times or rate, or be given one; EDF knows its own."""
    return read_edf(data) if is_edf(data) else read_signal_table(data, sample_rate)


def is_edf(data: bytes) -> bool:
    return data[:8] in READERS


def read_edf(data: bytes) -> dict[str, Channel]:
    """The channels by column key, in microvolts or microsiemens where their unit allows."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of a wrong length, which we check below
            edf = READERS[data[:8]](data, header_encoding="latin-1")
            found, stated = edf.num_data_records, int(data[RECORD_COUNT])
            channels = [_converted(signal) for signal in edf.signals]
            starts = _record_starts(edf, data) if found and "+D" in edf.reserved else None
    except (ValueError, IndexError, ArithmeticError):
        raise ContentError("its EDF header is damaged. Export the recording again.") from None
    if found < max(stated, 1):  # a recorder that was never stopped states -1
        raise ContentError(f"it breaks off after {found} of {stated} records. Copy it again.")
    if starts is not None:
        channels = [_with_pauses(channel, starts) for channel in channels]
    labels = pd.Series([column_key(label).rstrip(".") for label in edf.labels], dtype=str)
    repeats = labels.groupby(labels).cumcount()
    names = labels.where(repeats == 0, labels + "_" + (repeats + 1).astype(str))
    return _with_evident_units(dict(zip(names, channels, strict=True)))


def _converted(signal: Any) -> Channel:
    """Recorders differ in their units, which would tell them apart."""
    spelled = signal.physical_dimension
    factor, unit = conversion(spelled) or (1, plain_unit(spelled) or NO_UNIT)
    return Channel(signal.data * factor, signal.sampling_frequency, unit)


def _with_evident_units(channels: dict[str, Channel]) -> dict[str, Channel]:
    """Give voltages with an empty unit the only one that their size allows, if there is one.

    A deviation of 0.00002 must be in volts, and one of 20 in microvolts. One of 0.02 may be in
    millivolts, or volts with drift, or normalised, so its unit stays unknown.
    """
    blank = {
        name: each
        for name, each in channels.items()
        if each.unit == NO_UNIT and _VOLTAGE.search(name)
    }
    largest = max((np.nanstd(each.values) for each in blank.values()), default=0)
    if largest >= FAINTEST:
        factor = 1.0
    elif largest * 1e6 < STRONGEST:
        factor = 1e6
    else:
        return channels
    return channels | {
        name: Channel(each.values * factor, each.rate, MICROVOLTS) for name, each in blank.items()
    }


def _record_starts(edf: Any, data: bytes) -> Floats | None:
    """The seconds from the first record to each one, or None if they follow without a pause."""
    if edf.is_continuous:
        return None
    # edfio does not tell the starts, so find the first annotation signal from the header.
    n_signals, width = int(data[252:256]), 3 if data[:1] == b"\xff" else 2
    labels = np.frombuffer(data, "S16", n_signals, 256)
    sizes = width * np.frombuffer(data, "S8", n_signals, 256 + 216 * n_signals).astype(int)
    before = sizes[: [label[4:15] for label in labels].index(b"Annotations")].sum()
    places = 256 * (n_signals + 1) + before + sizes.sum() * np.arange(edf.num_data_records)
    stamps = [_RECORD_START.match(data, place) for place in places]
    starts = np.array([float(stamp[1]) if stamp else np.nan for stamp in stamps])
    if not (np.diff(starts) > 0.99 * edf.data_record_duration).all():
        raise ContentError("its records overlap or are out of order. Export the recording again.")
    if len(starts) * edf.data_record_duration < (1 - MOST_GAPS) * (starts[-1] - starts[0]):
        raise ContentError("most of it is pauses (EDF+D). Export each part on its own.")
    return np.asarray(starts - starts[0])


def _with_pauses(channel: Channel, starts: Floats) -> Channel:
    """Put each record at its own time, with NaN between them."""
    records = channel.values.reshape(len(starts), -1)
    places = np.round(starts * channel.rate).astype(int)[:, None] + np.arange(records.shape[1])
    spaced = np.full(places.max(initial=-1) + 1, np.nan)
    spaced[places] = records
    return channel._replace(values=spaced)
