"""Reading a recording's channels from EDF, BDF or a table with a column a channel."""

import re
import warnings
from dataclasses import replace
from itertools import takewhile
from typing import IO, Any, NamedTuple

import edfio
import numpy as np
import pandas as pd

from paretofuse.corpus import sample_times
from paretofuse.corpus.cells import NUMBER_LIKE, UNKNOWN_NUMBER, number_columns, numbers
from paretofuse.corpus.channels import (
    MAX_GAP_SHARE,
    MICROSIEMENS,
    MICROVOLTS,
    UNNAMED,
    Channel,
    is_unit,
    normalise_unit,
    unit_conversion,
)
from paretofuse.corpus.formats import Sheet
from paretofuse.corpus.sample_times import SECONDS, UNIX_TIMES, Timing, is_time
from paretofuse.corpus.segments import parse_once, span_of
from paretofuse.corpus.tables import Header, column_key, find_header, first_rows, read_rows
from paretofuse.errors import ContentError
from paretofuse.values import Floats

EMPATICA_SIGNALS = {4.0: "eda", 64.0: "bvp"}  # by their rates, since its files name no channel
COUNTER = re.compile(r"samples?(?:_?(?:index|number|no\.?|#|count|counter))?|counter|nseq")
_COMMENTS = re.compile(r"(?:[ \t\"]*(?:#|%|//).*\n|[ \t]*\n)*+")
_MARKS = re.compile(r"^'|'$|^(?:#+|%+|//)_?(?=[a-z]+(?![a-z/]))")  # round a column's name
_DATE_OR_TIME = r"\W*\d[\d./_t]*(?:_?\d*:\d.*)"
_STATED_RATE = re.compile(
    r"(?i)\bsampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)(?:[ _]?[(\[]?hz[)\]]?)?[\s\"':=,;]+"
    r"(\d+(?:\.\d+)?)(?![\d.,]*\d)(?![ \t]*k)"
)
# The ways in which a table can state its rate, as messages name them.
SETTING, PREAMBLE = "`sample_rate`", "the rate at the top of the file"
NO_UNIT = "no unit"
RECORD_COUNT = slice(236, 244)  # in the header of either
ELECTRODES = r"(?:fp|af|f|ft|fc|t|c|tp|cp|p|po|o)(?:z|[1-9]|10)"  # of the 10-10 system
_VOLTAGE = re.compile(rf"(?<![a-z])(?:e[ceokm]g|^{ELECTRODES})(?![a-z])")
# A living body and an amplifier's noise give at least this deviation, in microvolts.
MIN_MICROVOLTS, MAX_MICROVOLTS = 2, 2000
# EDF+ begins each record's annotations with the record's start and an empty text.
_RECORD_START = re.compile(rb"([+-]\d+(?:\.\d*)?)\x14\x14")


def clip_channels(file: IO[bytes], sample_rate: float | None) -> dict[str, Channel]:
    """Return the channels of a file or a segment, whose times count from the first sample."""
    channels = parse_once(file, read_channels, sample_rate)
    if not (span := span_of(file)):
        return channels
    span.expect_within(max((channel.seconds for channel in channels.values()), default=0))
    return {
        name: channel._replace(values=channel.values[span.at(channel.rate)])
        for name, channel in channels.items()
    }


def read_channels(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    """Read an EDF file or a table, and return its channels by column key.

    `sample_rate` is for a table that states neither its times nor its rate.
    """
    return read_edf(data) if is_edf(data) else read_signal_table(data, sample_rate)


def is_edf(data: bytes) -> bool:
    """Return whether the data is an EDF or BDF file."""
    return data[:8] in READERS


def read_edf(data: bytes) -> dict[str, Channel]:
    """Return the channels by column key, in microvolts or microsiemens where their unit allows."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of a wrong length, which we check below
            edf = READERS[data[:8]](data, header_encoding="latin-1")
            n_records, stated = edf.num_data_records, int(data[RECORD_COUNT])
            channels = [_converted(signal) for signal in edf.signals]
            starts = _record_starts(edf, data) if n_records and "+D" in edf.reserved else None
    except (ValueError, IndexError, ArithmeticError):
        raise ContentError("its EDF header is damaged. Export the recording again.") from None
    if n_records < max(stated, 1):  # a recorder that was never stopped states -1
        raise ContentError(f"it breaks off after {n_records} of {stated} records. Copy it again.")
    if starts is not None:
        channels = [_with_pauses(channel, starts) for channel in channels]
    labels = pd.Series([column_key(label).rstrip(".") for label in edf.labels], dtype=str)
    repeats = labels.groupby(labels).cumcount()
    names = labels.where(repeats == 0, labels + "_" + (repeats + 1).astype(str))
    return _with_inferred_units(dict(zip(names, channels, strict=True)))


def _converted(signal: Any) -> Channel:
    """Convert a signal to a common unit, since its scale would otherwise identify the recorder."""
    spelled = signal.physical_dimension
    factor, unit = unit_conversion(spelled) or (1, normalise_unit(spelled) or NO_UNIT)
    return Channel(signal.data * factor, signal.sampling_frequency, unit)


def _with_inferred_units(channels: dict[str, Channel]) -> dict[str, Channel]:
    """Give voltages with an empty unit the only one that their size allows, if there is one.

    A deviation of 0.00002 must be in volts, and one of 20 in microvolts. One of 0.02 may be in
    millivolts, or volts with drift, or normalised, so its unit stays unknown.
    """
    voltages = filter(_VOLTAGE.search, channels)
    blank = {name: channels[name] for name in voltages if channels[name].unit == NO_UNIT}
    largest = max((np.nanstd(each.values) for each in blank.values()), default=0)
    if largest >= MIN_MICROVOLTS:
        factor = 1.0
    elif largest * 1e6 < MAX_MICROVOLTS:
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
    if len(starts) * edf.data_record_duration < (1 - MAX_GAP_SHARE) * (starts[-1] - starts[0]):
        raise ContentError("most of it is pauses (EDF+D). Export each part on its own.")
    return np.asarray(starts - starts[0])


def _with_pauses(channel: Channel, starts: Floats) -> Channel:
    """Put each record at its own time, with NaN between them."""
    records = channel.values.reshape(len(starts), -1)
    places = np.round(starts * channel.rate).astype(int)[:, None] + np.arange(records.shape[1])
    spaced = np.full(places.max(initial=-1) + 1, np.nan)
    spaced[places] = records
    return channel._replace(values=spaced)


class Layout(NamedTuple):
    """What a table says above its samples."""

    header: Header  # it ends just before the first sample
    units: dict[str, str]
    rate: float | None


def read_signal_table(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    """Return a table's channels by column key, with NaN for each lost or empty sample."""
    layout = _layout(data)
    rows = read_rows(layout.header, as_text=())
    columns = number_columns(rows[[name for name in rows if not is_time(name)]])
    if len(rows) < 2 or not columns:
        raise ContentError("it holds no signal. Give it a column a channel and a row a sample.")
    rate, places = _timing(rows, layout, sample_rate)
    spaced = np.full((places[-1] + 1, len(columns)), np.nan)
    spaced[places] = numbers(rows[columns], np.float64)
    return {
        name: _channel(values, rate, layout.units.get(name, ""))
        for name, values in zip(columns, spaced.T, strict=True)
    }


def _channel(values: Floats, rate: float, spelled: str) -> Channel:
    """Make a column into a channel. One that fills only every few rows keeps its lower rate."""
    (known,) = np.nonzero(~np.isnan(values))
    if len(known) > 2 and (every := int(np.gcd.reduce(np.diff(known)))) > 1:
        values, rate = values[known[0] % every :: every], rate / every
    factor, unit = unit_conversion(spelled) or (1, normalise_unit(spelled))
    if unit == MICROSIEMENS:  # skin responses are found by their height in this unit
        return Channel(values * factor, rate, unit)
    if unit == MICROVOLTS:  # voltages stay as written, as in a table that states no units
        unit = {1e6: "V", 1e3: "mV", 1e-3: "nV", 1e-6: "pV"}.get(factor, unit)
    return Channel(values, rate, unit or None)


def _timing(rows: pd.DataFrame, layout: Layout, sample_rate: float | None) -> Timing:
    clocks = [name for name in rows if is_time(name) and rows[name].notna().any()]
    clocks.sort(
        key=lambda name: (not pd.api.types.is_numeric_dtype(rows[name]), name not in SECONDS)
    )
    if clocks:
        times = sample_times.read_times(rows[clocks[0]], layout.units.get(clocks[0], ""))
        if sample_rate:
            return sample_times.checked_timing(times, sample_rate, SETTING)
        if layout.rate and not (times.increase() and clocks[0] in SECONDS):
            return sample_times.checked_timing(times, layout.rate, PREAMBLE)
        return sample_times.measured_timing(times)
    if not (rate := sample_rate or layout.rate):
        raise ContentError(f"it does not say how often it was sampled. {sample_times.ADVICE}")
    if layout.rate and abs(layout.rate / rate - 1) > sample_times.CLOCK_ERROR:
        raise ContentError(
            f"{PREAMBLE} is {layout.rate:g}, but {SETTING} is {rate:g}. Correct or remove "
            "whichever is wrong."
        )
    steps = _untimed_steps(rows, layout.header)
    return Timing(rate, sample_times.sample_positions(steps, rows.index))


def _untimed_steps(rows: pd.DataFrame, header: Header) -> Floats:
    """The samples from each row to the next, by a column that counts them, or else by the lines."""
    for name in filter(COUNTER.fullmatch, rows.select_dtypes("number")):
        steps = np.diff(rows[name]) % (np.ptp(rows[name].to_numpy()) + 1)  # counters wrap round
        if steps.min() == np.median(steps) == 1 and not (steps % 1).any():
            return np.asarray(steps, float)
    lines = rows.index.to_numpy()
    if len(header.columns) > 1 and np.ptp(lines) >= len(lines):
        # A row of empty cells is a lost sample, but a blank line only if there is one column.
        filled = [bool(line.strip()) for line in header.sheet.text[header.offset :].split("\n")]
        lines = np.cumsum(filled)[lines - header.line - 1]
    return np.asarray(np.diff(lines) / np.gcd.reduce(np.diff(lines)))  # it may be double-spaced


def _layout(data: bytes) -> Layout:
    """Find the header, the units and the rate among the rows above the samples."""
    sheet = find_header(data, lambda columns: any(map(is_time, columns))).sheet
    rows = [
        replace(row, columns=[_MARKS.sub("", cell) for cell in row.columns])
        for row in first_rows(_from_last_comment(sheet))
    ]
    rows = [row for row in rows if any(row.columns)]
    header = _header(rows)
    below = [row for row in rows if not header or row.line > header.line]
    notes = _notes(below)
    is_timed = header and any(map(is_time, header.columns))
    start = None if is_timed else _start_and_rate(below[len(notes) :])
    if start:
        last, rate = start
    elif header:
        last = [header, *notes][-1]
        above = len(sheet.text) - len(last.sheet.text) + last.offset
        rates = {float(each) for each in _STATED_RATE.findall(sheet.text, 0, above)}
        rate = rates.pop() if len(rates) == 1 else 0
    else:
        raise ContentError("it has no header. Add a row that names each channel, as in time,ecg.")
    names = header.columns if header else _unnamed(len(_filled(last)), rate)
    stated = next((row.columns for row in reversed(notes) if not _is_comment(row)), [])
    if header and len(names) > 1:
        last = replace(last, separator=header.separator)
    elif start and len(names) == 1:  # a lone value's decimal comma is no separator
        last = replace(last, separator=";")
    units = dict(zip(names, stated, strict=False))
    return Layout(replace(last, columns=names), units, rate or None)


def _from_last_comment(sheet: Sheet) -> Sheet:
    """Drop the comments at the top of a sheet, except the last, which may be the header."""
    comments = _COMMENTS.match(sheet.text)
    cut = sheet.text[: comments.end() if comments else 0].rstrip().rfind("\n") + 1
    skipped = sheet.text.count("\n", 0, cut)
    return sheet._replace(text=sheet.text[cut:], first_line=sheet.first_line + skipped)


def _header(rows: list[Header]) -> Header | None:
    """The last row above the samples that has a time column, or else that has words only."""
    of_numbers = "".join("n" if _is_numbers(row) else " " for row in rows)
    for searched in rows[: f"{of_numbers}nnn".index("nnn")], rows:
        named = [row for row in searched if not _is_units(row)]
        timed = [row for row in named if _names_times(row)]
        if found := timed or [row for row in named if _is_words(row)]:
            return found[-1]
    # Channels may be called as units are, as in `seconds,mV`.
    return next(filter(_is_words, rows), None)


def _notes(below: list[Header]) -> list[Header]:
    """The rows under the header that describe the columns, down to their units or a comment.

    Any other row of words is left among the samples, to be refused.
    """
    notes = list(takewhile(_is_note, below))
    while notes and not (any(map(is_unit, _filled(notes[-1]))) or _is_comment(notes[-1])):
        notes.pop()
    return notes


def _is_comment(row: Header) -> bool:
    start = row.sheet.text.rfind("\n", 0, row.offset - 1) + 1
    return row.sheet.text.startswith(("# ", "% ", "//"), start)


def _start_and_rate(rows: list[Header]) -> tuple[Header, float] | None:
    """Read Empatica's two leading rows, which give each channel's start time and its rate.

    The result is the second of these rows and the rate, or None if the samples start at once.
    """
    if len(rows) < 3 or not _is_start(rows[0]) or _is_start(rows[1]) or _is_start(rows[-1]):
        return None
    rates = set(map(_number, _filled(rows[1])))
    if len(rates) > 1 or not (rate := rates.pop()) >= 1 or rate % 1:
        raise ContentError(
            f"line {rows[0].line} holds a start time, but line {rows[1].line} no sample rate. "
            "Delete the start time, and set `sample_rate`."
        )
    return rows[1], rate


def _is_start(row: Header) -> bool:
    return all(
        UNIX_TIMES[0] < _number(cell) < UNIX_TIMES[1] or re.fullmatch(_DATE_OR_TIME, cell)
        for cell in _filled(row) or [""]
    )


def _unnamed(n_channels: int, rate: float) -> list[str]:
    if n_channels == 1 and rate in EMPATICA_SIGNALS:
        return [EMPATICA_SIGNALS[rate]]
    return [UNNAMED.format(number + 1) for number in range(n_channels)]


def _number(cell: str) -> float:
    return float(pd.to_numeric(cell.replace(",", "."), errors="coerce"))


def _filled(row: Header) -> list[str]:
    return [cell for cell in row.columns if cell not in UNKNOWN_NUMBER]


def _is_value(cell: str) -> bool:
    # Column keys spell a minus sign as an underscore.
    return bool(re.fullmatch(NUMBER_LIKE, cell.replace("_", "-")) or re.match(_DATE_OR_TIME, cell))


def _is_numbers(row: Header) -> bool:
    return 2 * sum(map(_is_value, _filled(row))) > len(_filled(row))


def _is_words(row: Header) -> bool:
    return bool(_filled(row)) and all(cell[0].isalpha() for cell in _filled(row))


def _is_note(row: Header) -> bool:
    """Whether a row below the header only describes the columns."""
    return bool(_filled(row)) and not any(map(_is_value, _filled(row)))


def _is_units(row: Header) -> bool:
    cells = _filled(row)
    return _is_note(row) and 2 * sum(map(is_unit, cells)) > len(cells)


def _names_times(row: Header) -> bool:
    """Return whether a row is a header with a time column.

    A line such as `Time,10:32:00` is not, but channels may be called 1, 2 and 3.
    """
    values = [cell for cell in _filled(row) if _is_value(cell)]
    has_time = len(_filled(row)) > 1 and any(map(is_time, row.columns))
    return has_time and all(map(str.isdigit, values))


READERS: dict[bytes, Any] = {b"0       ": edfio.read_edf, b"\xffBIOSEMI": edfio.read_bdf}
