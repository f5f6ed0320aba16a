import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from paretofuse.features.audio import modulation
from tests.support import sound_file
from tests.unit.features.recordings import extract

TIME = np.arange(16_000) / 16_000
TONE = 0.5 * np.sin(2 * np.pi * 1000 * TIME)


def features(sound, **keys):
    return extract(sound_file(sound), "modulation", **keys)


def test_the_bands_are_evenly_spaced_in_mel():
    edges = [32, 264, 569, 971, 1499, 2196, 3112, 4319, 5908, 8000]
    assert modulation.mel_edges().round().tolist() == edges


def test_a_tone_that_swells_ten_times_a_second():
    sound = (1 + 0.8 * np.sin(2 * np.pi * 10 * TIME)) * TONE
    found = features(sound)
    assert found.values.shape == (41, 8)
    assert found.times == pytest.approx(0.1 + np.arange(41) / 50)
    assert found.values.mean(axis=0).argmax() == 2
    assert found.values[:, 2].mean() == pytest.approx(15.01, abs=0.005)
    in_bins = features(sound, bins=True)
    assert in_bins.names[in_bins.values.mean(axis=0).argmax()] == "band_2_10hz"


@pytest.mark.parametrize("sound", [0 * TONE, TONE], ids=["silence", "steady"])
def test_no_modulation_gives_the_floor(sound):
    np.testing.assert_allclose(features(sound).values, -23.03, atol=0.005)


def test_a_window_agrees_with_scipys_spectra(rng):
    sound = rng.normal(0, 0.1, 3200).astype(np.float32)
    *_, spectra = signal.spectrogram(
        sound, 1, "hann", 400, 320, 512, False, scaling="spectrum", mode="magnitude"
    )
    bands = modulation.mel_filters() @ spectra * 200
    _, power = signal.periodogram(bands, 200, "hann", 100, scaling="spectrum")
    expected = np.log(power[:, 1:9].sum(axis=1) * 18**2 / 2)
    np.testing.assert_allclose(features(sound).values, [expected], atol=1e-3)


@settings(max_examples=25)
@given(st.integers(1, 9000), st.integers(1, 5))
def test_the_size_of_the_blocks_changes_nothing(n_samples, windows_at_once):
    sound = np.random.default_rng(n_samples).normal(0, 0.1, n_samples)
    whole = features(sound)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(modulation, "WINDOWS_PER_BATCH", windows_at_once)
        pieced = features(sound)
    if n_samples < 3200:
        assert whole is pieced is None
    else:
        assert len(whole.values) == (n_samples - 3200) // 320 + 1
        np.testing.assert_allclose(pieced.values, whole.values, rtol=1e-5)
