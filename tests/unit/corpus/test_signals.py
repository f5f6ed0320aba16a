"""Signals as devices save them: what was written is read, or the file is refused."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.corpus.channels import unit_problems
from paretofuse.corpus.signals import read_channels
from paretofuse.errors import ContentError
from tests.unit.features.recordings import SIGNAL_RATE, built, clock, edf_file, extract

LEVELS = (2 + np.sin(np.arange(40)) / 10).round(4)
TIMES = np.arange(40) / 4
EVENING = pd.Timestamp("2024-02-01 23:59:56")  # so that the recording passes midnight


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def dated(times, form):
    return (EVENING + pd.to_timedelta(times, unit="s")).strftime(form)


def read(text, sample_rate=None):
    return read_channels(text.encode(), sample_rate)


EXPORTS = {
    "empatica": "1495437325.000000\n4.000000\n" + lines(LEVELS),
    "empatica, named": "EDA\n1495437325.0\n4.0\n" + lines(LEVELS),
    "empatica, dated": "2013-02-20 17:55:19\n4.0\n" + lines(LEVELS),
    "empatica, two": "eda,x\n1495437325, 1495437325\n4, 4\n" + lines(LEVELS, -LEVELS),
    "units": "time,eda\ns,µS\n" + lines(TIMES, LEVELS),
    "units of time": "time;eda\n[ms];[nS]\n" + lines(1000 * TIMES, 1000 * LEVELS, separator=";"),
    "no units": "time,eda,x\n-,-,foo\n" + lines(TIMES, LEVELS, LEVELS),
    "units, no time": "Sampling rate: 4 Hz\neda\nuS\n" + lines(LEVELS),
    "shimmer": '"sep=\t"\nS1_Timestamp_Unix_CAL\teda\t\nms\tuS\t\n'
    + lines(1.7e12 + 1000 * TIMES, LEVELS, [""] * 40, separator="\t"),
    "physionet": "'Elapsed time','EDA'\n'm:ss.mmm','uS'\n"
    + lines([f"'0:{time:06.3f}'" for time in TIMES], LEVELS),
    "polar": "Phone timestamp;sensor timestamp [ns];eda\n"
    + lines(dated(TIMES // 2, "%FT%T"), np.int64(6e17 + 1e9 * TIMES), LEVELS, separator=";"),
    "microseconds": "unix_timestamp,eda\n" + lines(np.int64(1.7e15 + 1e6 * TIMES), LEVELS),
    "minutes": "Time (min),eda\n" + lines(TIMES / 60, LEVELS),
    "clock": "time,eda\n" + lines(dated(TIMES, "%T.%f"), LEVELS),
    "iso": "datetime,eda\n" + lines(dated(TIMES, "%FT%T.%fZ"), LEVELS),
    "day first": "Date/Time,eda\n" + lines(dated(TIMES, "%d.%m.%Y %T.%f"), LEVELS),
    "twelve hours": "time,eda\n" + lines(dated(TIMES, "%m/%d/%y %I:%M:%S.%f %p"), LEVELS),
    "comments": "# a note, with commas\n" * 50 + "time,eda\n" + lines(TIMES, LEVELS),
    "commented header": "# time,eda\n" + lines(TIMES, LEVELS),
    "keys and values": "Name,Ann\nTime,10:32:00\nAge,30\n\ntime,eda\n" + lines(TIMES, LEVELS),
    "openbci": "%Sample Rate = 4 Hz\n%Board = Cyton\nSample Index, eda\n"
    + lines(np.arange(40) % 16, LEVELS),
    "double-spaced": "sample rate,4\neda\n" + lines(LEVELS).replace("\n", "\r\r\n"),
}


@pytest.mark.parametrize("sample_rate", [None, 4])
@pytest.mark.parametrize("export", EXPORTS)
def test_a_devices_export_gives_its_samples_and_nothing_else(export, sample_rate):
    channel = read(EXPORTS[export], sample_rate)["eda"]
    np.testing.assert_allclose(channel.values, LEVELS)
    assert channel.rate == pytest.approx(4)


def test_channels_that_a_device_does_not_name_are_numbered_or_taken_for_the_signal():
    three = read("1495437325,1495437325,1495437325\n32,32,32\n" + lines(LEVELS, LEVELS, -LEVELS))
    np.testing.assert_equal(tuple(three["channel_3"]), (-LEVELS, 32, None))
    found = extract(f"1495437325\n8\n{lines(LEVELS)}".encode(), "biosignal", signal="eda")
    assert (found.names[0], found.values[0]) == ("eda_mean", pytest.approx(LEVELS.mean()))


def test_a_slower_sensor_in_the_same_table_keeps_its_own_rate():
    slow = np.where(np.arange(40) % 4 == 1, LEVELS, "")
    channel = read("time,bvp,eda\n" + lines(TIMES, LEVELS, slow))["eda"]
    np.testing.assert_equal(channel[:2], (LEVELS[1::4], 1))


@pytest.mark.parametrize(
    ("text", "sample_rate", "message"),
    [
        (EXPORTS["units"], 8, "time shows 4 samples a second, but `sample_rate` is 8"),
        (EXPORTS["clock"], 2, "time shows 4 samples a second, but `sample_rate` is 2"),
        ("time,ecg\n" + lines(clock(4), clock(4)), 256, "shows 250 samples a second"),
        (EXPORTS["empatica"], 64, "top of the file is 4, but `sample_rate` is 64"),
        ("eda\n1495437325\n" + lines(LEVELS + 0.5), 4, "line 2 holds a start time"),
        ("time,eda\nerror,error\n" + lines(TIMES, LEVELS), 4, "line 2.*'error' is not a number"),
        ("time,eda\n" + lines(TIMES % 5, LEVELS), 4, "line 22: its time goes back"),
        (EXPORTS["day first"].replace("02.02.", "05.02.", 1), 4, "another day"),
    ],
    ids=range(8),
)
def test_a_rate_or_time_that_the_file_contradicts_is_refused(text, sample_rate, message):
    with pytest.raises(ContentError, match=message):
        read(text, sample_rate)


KEPT = ~np.isin(np.arange(2000) // 20, [30, 31, 70])  # packets of 20 samples, at 100 Hz
NUMBERS = np.arange(2000)


@pytest.mark.parametrize(
    "stamps",
    [
        1000 * NUMBERS / 100,
        NUMBERS,
        NUMBERS // 20 / 5,
        np.where(NUMBERS % 20, "", NUMBERS / 100),
        NUMBERS / 100.2,
    ],
    ids=["milliseconds", "counted", "a packet's", "a packet's first", "slow clock"],
)
def test_lost_packets_are_found_at_a_stated_rate_however_they_are_stamped(stamps):
    values = read("time,ecg\n" + lines(stamps[KEPT], NUMBERS[KEPT]), 100)["ecg"].values
    np.testing.assert_equal(values, np.where(KEPT, NUMBERS, np.nan))


def test_a_counter_shows_lost_packets():
    values = read("Sample Index,ecg\n" + lines(NUMBERS[KEPT] % 256, NUMBERS[KEPT]), 100)["ecg"]
    np.testing.assert_equal(values.values, np.where(KEPT, NUMBERS, np.nan))


def test_samples_that_only_arrive_late_are_not_lost(rng):
    in_bursts = (NUMBERS // 20 + 1) / 5 + NUMBERS % 20 * 1e-4
    for stamps in in_bursts, NUMBERS / 100 + rng.uniform(0, 0.03, 2000), (NUMBERS + 37) // 100:
        values = read("time,ecg\n" + lines(stamps, NUMBERS), 100)["ecg"].values
        np.testing.assert_equal(values, NUMBERS)


STAMPS = {
    "time": lambda times: times.round(6),
    "time_ms": lambda times: (1000 * times).round(3),
    "timestamp": lambda times: np.int64(1.7e15 + (1e6 * times).round()),
    "Date Time": lambda times: dated(times, "%F %T.%f"),
    None: None,
}


@settings(max_examples=80)
@given(
    values=st.lists(st.integers(-(10**6), 10**6), min_size=30, max_size=60),
    rate=st.sampled_from([4, 25, 130, 256, 1000]),
    lost=st.sets(st.integers(1, 27), max_size=6),
    leaves_rows=st.booleans(),
    clock_name=st.sampled_from(list(STAMPS)),
    preamble=st.sampled_from(["", "Chest strap\n\n", "# device: 7, left\n# Time: 10:32\n"]),
    has_units=st.booleans(),
    separator=st.sampled_from(",;\t"),
    stated=st.sampled_from([None, 1, 0.5, 1.25, 2]),
)
def test_what_was_written_is_what_is_read_or_the_file_is_refused(
    values, rate, lost, leaves_rows, clock_name, preamble, has_units, separator, stated
):
    written = np.array(values) / 1000
    written[list(lost)] = np.nan
    table = pd.DataFrame({"ecg": written})
    if clock_name:
        table.insert(0, clock_name, STAMPS[clock_name](np.arange(len(table)) / rate))
        table = table if leaves_rows else table.dropna()
    units = lines(*[[""]] * bool(clock_name), ["mV"], separator=separator) * has_units
    head, _, body = table.to_csv(index=False, sep=separator).partition("\n")
    text, sample_rate = f"{preamble}{head}\n{units}{body}", stated and stated * rate
    if stated not in (None, 1) if clock_name else not stated:
        with pytest.raises(ContentError, match="sample_rate"):
            read(text, sample_rate)
    else:
        channel = read(text, sample_rate)["ecg"]
        np.testing.assert_allclose(channel.values, written)
        assert channel.rate == pytest.approx(sample_rate or rate, rel=1e-4)


ALPHA = 30 * np.sin(2 * np.pi * 10 * clock(4))


def saved_in(unit, size):
    data = edf_file(unit="~" * 8, EEG_Fp1=ALPHA / size)
    return data.replace(b"~" * 8, unit.ljust(8))


@pytest.mark.parametrize(
    ("size", "spellings"),
    [
        (1e6, [b"V", b"v", b"Volt", b"VOLTS", b"[V]", b""]),
        (1e3, [b"mV", b"mv", b"MV", b"mVolt", b" mV"]),
        (1, [b"uV", b"UV", b"microV", b"\xb5V", b"\xc2\xb5V", b"\xce\xbcV", b"\x83\xcaV", b""]),
        (1e-3, [b"nV", b"nanovolt"]),
    ],
)
def test_every_spelling_of_a_voltage_gives_microvolts(size, spellings):
    for unit in spellings:
        channel = read_channels(saved_in(unit, size), None)["eeg_fp1"]
        np.testing.assert_allclose(channel.values, ALPHA, atol=0.05, err_msg=repr(unit))
        assert channel.unit == "uV"


@pytest.mark.parametrize(("unit", "shown"), [(b"", "no unit"), (b"a.u.", "a.u.")])
def test_an_unknown_unit_is_refused_among_others_but_not_on_its_own(unit, shown):
    reader = built("biosignal", signal="eeg")[1]
    known, unknown = (reader.units(BytesIO(saved_in(each, 1e3))) for each in (b"mV", unit))
    (problem,) = unit_problems({"a": known, "b": unknown, "c": known})
    assert str(problem).startswith(f"b: the unit of its channel eeg_fp1 ({shown}) is not")
    assert not list(unit_problems({"a": unknown, "b": unknown}))


def test_skin_conductance_becomes_microsiemens():
    channel = read_channels(edf_file(unit="mS", EDA=clock(4) / 1000), None)["eda"]
    np.testing.assert_allclose(channel.values, clock(4), atol=0.01)


def test_the_records_of_an_interrupted_edf_file_lie_at_their_own_times():
    data = edf_file(annotated=True, EEG_Fp1=ALPHA).replace(b"EDF+C", b"EDF+D")
    paused = data.replace(b"+3\x14\x14", b"+5\x14\x14").replace(b"+2\x14\x14", b"+4\x14\x14")
    expected = np.insert(ALPHA, 2 * SIGNAL_RATE, [np.nan] * 2 * SIGNAL_RATE)
    np.testing.assert_allclose(read_channels(paused, None)["eeg_fp1"].values, expected, atol=0.01)
    with pytest.raises(ContentError, match="out of order"):
        read_channels(data.replace(b"+1\x14\x14", b"+7\x14\x14"), None)
