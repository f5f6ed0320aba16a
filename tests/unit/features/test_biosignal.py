import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from paretofuse.errors import InputError
from paretofuse.features.signals.physiology import r_peaks
from tests.unit.features.recordings import SIGNAL_RATE, clock, edf_file, extract, heartbeats

TIME = clock(20)
NOISE = np.random.default_rng(0).normal(size=len(TIME))
ECG = heartbeats(72, 20)[0]


def wave(hz, time=TIME):
    return np.sin(2 * np.pi * hz * time)


def measures(data, signal, **keys):
    found = extract(data, "biosignal", signal=signal, **keys)
    return found and pd.Series(found.values, found.names)


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def test_a_bands_power_is_the_variance_of_the_waves_in_it():
    found = measures(edf_file(EEG_O1=4 * wave(10) + 2 * wave(20)), "eeg")
    assert np.exp(found[["eeg_o1_log_alpha", "eeg_o1_log_beta"]]).tolist() == pytest.approx(
        [8, 2], 0.01
    )
    assert found["eeg_o1_alpha_share"] == pytest.approx(0.8, 0.01)
    own = measures(edf_file(Cz=wave(10)), "eeg", bands={"mu": [9, 11], "beyond": [200, 300]})
    assert own["cz_mu_share"] == 1
    assert np.isnan(own["cz_log_beyond"])
    assert own[["cz_mobility", "cz_complexity"]].tolist() == pytest.approx([10, 1], 0.01)


def test_statistics_agree_with_scipy():
    found = measures(table(time=TIME, ecg=ECG), "ecg")
    expected = [ECG.mean(), stats.skew(ECG), stats.kurtosis(ECG), stats.linregress(TIME, ECG).slope]
    names = ["ecg_mean", "ecg_skewness", "ecg_kurtosis", "ecg_slope"]
    assert found[names].tolist() == pytest.approx(expected, 1e-5)


@settings(max_examples=20)
@given(st.integers(40, 170), st.sampled_from([-1000, -1, 0.001, 1]))
def test_every_heartbeat_is_found_at_any_rate_gain_and_polarity(per_minute, gain):
    ecg, beats = heartbeats(per_minute, 15, jitter=0.04)
    assert r_peaks(gain * ecg, SIGNAL_RATE) / SIGNAL_RATE == pytest.approx(beats, abs=0.005)


def test_heart_rate_variability_is_that_of_the_true_beats():
    ecg, beats = heartbeats(60, 70, jitter=0.05)
    found, intervals = measures(edf_file(EKG=ecg), "ecg"), 1000 * np.diff(beats)
    expected = [60_000 / intervals.mean(), intervals.std(ddof=1), np.diff(intervals).std()]
    assert found[["ekg_beats_per_minute", "ekg_sdnn", "ekg_rmssd"]].tolist() == pytest.approx(
        expected, 0.02
    )
    assert 0 < found["ekg_lf_share"] < 1


def test_noise_has_no_heart_rate():
    assert np.isnan(measures(edf_file(ECG=NOISE), "ecg")["ecg_beats_per_minute"])


SWEAT = 5 + sum(0.3 * stats.gamma.pdf(TIME - onset, 3, scale=0.6) for onset in (2, 8, 14))


@pytest.mark.parametrize(
    ("signal", "values", "name", "expected"),
    [
        ("bvp", wave(1.2) + 0.4 * wave(2.4) + 0.1 * NOISE, "beats_per_minute", 72),
        ("respiration", wave(0.25) + 0.1 * NOISE, "breaths_per_minute", 15),
        ("eda", SWEAT + 0.005 * NOISE, "responses_per_minute", 9),
        ("emg", wave(80) + 5 * wave(1), "median_frequency", 80),
        ("emg", wave(80) + 5 * wave(1), "zero_crossings", 160),
    ],
)
def test_each_signal_has_measures_of_its_own(signal, values, name, expected):
    found = measures(table(time=TIME, **{signal: values}), signal)
    assert found[f"{signal}_{name}"] == pytest.approx(expected, 0.02)


def test_a_group_is_the_mean_of_its_live_channels():
    data = edf_file(EEG_Fp1=wave(10), EEG_Fp2=3 * wave(10), EEG_Fz=0 * TIME, EEG_O1=NOISE, ECG=ECG)
    each = measures(data, "eeg")
    assert {name.split("_")[1] for name in each.index} == {"fp1", "fp2", "fz", "o1"}
    assert each.filter(like="fz").isna().all()
    grouped = measures(data, "eeg", channels={"front": ["F*"], "back": ["eeg o1"]})
    assert grouped["front_log_std"] == pytest.approx(
        each[["eeg_fp1_log_std", "eeg_fp2_log_std"]].mean()
    )
    assert grouped["back_log_std"] == each["eeg_o1_log_std"]


DROPPED = np.arange(len(TIME)) % 500 != 250


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (edf_file(ECG=ECG), {}),
        (edf_file(ECG=ECG / 1000, unit="mV"), {}),
        (edf_file(ECG=ECG, bdf=True), {}),
        (table(Time_ms=1000 * TIME, ECG=ECG), {}),
        (table(timestamp=1.7e9 + TIME, ecg=ECG), {}),
        (table(time=TIME[DROPPED], ecg=ECG[DROPPED]), {}),
        (table(time=TIME, ecg=np.where(DROPPED, ECG, np.nan)), {}),
        (b"Chest strap\n\n" + table(ecg=ECG), {"sample_rate": SIGNAL_RATE}),
        (table(time=TIME, ecg=ECG).replace(b",", b";").replace(b".", b","), {}),
    ],
    ids=["edf", "mV", "bdf", "ms", "epoch", "dropped", "empty", "title", "semicolons"],
)
def test_every_way_to_save_a_signal_gives_the_same_features(data, keys):
    expected = measures(table(time=TIME, ecg=ECG), "ecg")
    pd.testing.assert_series_equal(measures(data, "ecg", **keys), expected, rtol=0.02, atol=0.002)


MINUTE = clock(70)
LOST = np.isin(MINUTE // 0.6, [21, 50, 51, 83])
UNEVEN = np.sin(2 * np.pi * MINUTE * 1.2 + 0.3 * np.sin(1.7 * MINUTE))
HISS = np.random.default_rng(1).normal(size=len(MINUTE))
RESPONSES = sum(0.3 * stats.gamma.pdf(MINUTE - at, 3, scale=0.6) for at in range(2, 66, 7))
WITH_GAPS = {
    "ecg": (heartbeats(72, 70, 0.01)[0], ["beats_per_minute", "sdnn", "rmssd", "mobility"]),
    "bvp": (UNEVEN + 0.01 * HISS, ["beats_per_minute", "sdnn", "rmssd", "log_amplitude"]),
    "respiration": (wave(0.6, MINUTE), ["breaths_per_minute", "log_depth"]),
    "eda": (5 + RESPONSES + 0.002 * HISS, ["responses_per_minute", "response_height"]),
    "emg": (9 * HISS, ["log_rms", "zero_crossings", "median_frequency", "mobility"]),
    "eeg": (9 * HISS, ["log_delta", "delta_share", "gamma_share", "complexity"]),
}


@pytest.mark.parametrize("signal", WITH_GAPS)
def test_lost_packets_change_no_measure_by_a_tenth(signal):
    values, names = WITH_GAPS[signal]
    names, rate = [f"{signal}_{name}" for name in names], {"sample_rate": SIGNAL_RATE}
    whole = measures(table(time=MINUTE, **{signal: values}), signal)[names]
    dropped = table(time=MINUTE[~LOST], **{signal: values[~LOST]})
    empty = table(**{signal: np.where(LOST, np.nan, values)})
    for data, keys in (dropped, {}), (dropped, rate), (empty, rate):
        pd.testing.assert_series_equal(measures(data, signal, **keys)[names], whole, rtol=0.1)


def test_a_dropout_that_the_recorder_filled_with_zeros_is_a_gap():
    ecg, names = WITH_GAPS["ecg"][0], ["ecg_sdnn", "ecg_rmssd"]
    whole, filled = (measures(edf_file(ECG=each), "ecg") for each in (ecg, ecg * ~LOST))
    pd.testing.assert_series_equal(filled[names], whole[names], rtol=0.1)


def test_a_long_gap_lowers_neither_power_nor_the_rate_of_responses():
    gap = np.where((MINUTE > 29) & (MINUTE < 50), np.nan, 1)
    for signal, name in ("emg", "log_rms"), ("eeg", "log_beta"), ("eda", "responses_per_minute"):
        whole, parted = (
            measures(table(time=MINUTE, **{signal: WITH_GAPS[signal][0] * each}), signal)
            for each in (1, gap)
        )
        assert parted[f"{signal}_{name}"] == pytest.approx(whole[f"{signal}_{name}"], rel=0.06)


@pytest.mark.parametrize(
    "data", [edf_file(EEG_Cz=NOISE), table(time=TIME, ecg=0 * TIME)], ids=["none", "flat"]
)
def test_a_recording_without_the_signal_lacks_the_modality(data):
    assert measures(data, "ecg") is None


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (edf_file(ECG=ECG)[:-1200], {}, "breaks off after 17 of 20 records"),
        (edf_file(ECG=ECG)[:100], {}, "header is damaged"),
        (edf_file(ECG_II=ECG), {"channels": ["ecg iii"]}, "Did you mean 'ecg_ii'"),
        (table(time=TIME, ch1=ECG), {}, r"\(ch1\) is named as ecg. List"),
        (table(ecg=ECG), {}, "set `sample_rate`"),
        (table(time=1000 * TIME, ecg=ECG), {}, "call their column time_ms"),
        (table(time=TIME % 10, ecg=ECG), {}, "line 2502: its time is not later"),
        (table(time=TIME + 99 * (TIME >= 10), ecg=ECG), {}, "longest before line 2502"),
        (b"0.1,0.5\n0.2,0.7\n", {}, "no header"),
    ],
    ids=range(9),
)
def test_a_faulty_recording_is_explained(data, keys, message):
    with pytest.raises(InputError, match=f"clip: .*{message}"):
        measures(data, "ecg", **keys)


def test_windows_follow_a_change_and_skip_a_dead_stretch():
    data = edf_file(Oz=np.select([TIME < 8, TIME < 12], [wave(10), 0], wave(20)))
    found = extract(data, "biosignal-windows", signal="eeg", window=4, hop=4)
    assert found.times.tolist() == [2, 6, 14, 18]
    assert found.values[:, found.names.index("oz_alpha_share")] == pytest.approx(
        [1, 1, 0, 0], abs=0.01
    )
    assert extract(data, "biosignal-windows", signal="eeg", window=21) is None
