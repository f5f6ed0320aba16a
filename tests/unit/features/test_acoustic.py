"""The acoustic functionals of sounds whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from paretofuse.features.audio import acoustic
from tests.support import sound_file, tone
from tests.unit.features.recordings import extract

TIME = np.arange(16_000) / 16_000


def measured(sound):
    found = extract(sound_file(sound), "acoustic")
    return dict(zip(found.names, found.values, strict=True))


@pytest.mark.parametrize(("hertz", "semitones"), [(65.41, 15), (110, 24), (440, 48), (587.33, 53)])
def test_pitch_is_the_fundamental_even_if_that_is_missing(hertz, semitones):
    found = measured(sum(0.1 * np.sin(2 * np.pi * hertz * k * TIME) for k in (2, 3, 4)))
    assert found["pitch_min"] == pytest.approx(semitones, abs=0.1)
    assert found["pitch_max"] == pytest.approx(semitones, abs=0.1)
    assert found["voiced_share"] == 1


def test_a_glide_of_an_octave_a_second_has_a_slope_of_twelve_semitones():
    found = measured(0.5 * np.sin(2 * np.pi * 110 * 2**TIME / np.log(2)))
    assert found["pitch_slope"] == pytest.approx(12, abs=0.1)
    assert found["pitch_delta_median"] == pytest.approx(0.12, abs=0.01)


def test_a_sine_has_its_own_energy_and_frequency():
    found = measured(0.5 * np.sin(2 * np.pi * 1400 * TIME + 0.1))
    assert found["duration"] == pytest.approx(1, abs=0.011)
    assert found["log_energy_mean"] == pytest.approx(np.log(0.125), abs=0.01)
    assert found["centroid_mean"] == pytest.approx(1400, abs=5)
    assert found["roll_off_mean"] == pytest.approx(1400, abs=50)
    assert found["zero_crossings_mean"] == pytest.approx(2800, abs=50)
    assert found["octave_to_2000hz_mean"] == pytest.approx(0, abs=0.01)
    assert found["flux_max"] < 0.01


def test_gain_moves_the_first_cepstral_coefficient_alone(rng):
    noise = rng.normal(0, 0.05, 16_000)
    soft, loud = measured(noise), measured(4 * noise)
    changes = [loud[f"mfcc{n}_mean"] - soft[f"mfcc{n}_mean"] for n in range(13)]
    np.testing.assert_allclose(changes, [np.log(16) * np.sqrt(26), *[0] * 12], atol=1e-3)
    assert soft["voiced_share"] == 0
    assert np.isnan(soft["pitch_mean"])


def test_pauses_are_unvoiced():
    found = measured(np.tile(np.r_[tone(0.5), np.zeros(8000)], 3))
    assert found["voiced_share"] == pytest.approx(0.5, abs=0.04)
    assert found["voiced_runs_per_second"] == pytest.approx(1, abs=0.02)


def test_the_functionals_are_scipys(rng):
    contour = rng.gamma(2, size=200)
    slope = stats.linregress(np.arange(200) / 100, contour).slope
    quartiles = np.quantile(contour, np.linspace(0, 1, 5))
    shape = stats.skew(contour), stats.kurtosis(contour)
    found = acoustic.functionals(np.r_[np.nan, contour])
    np.testing.assert_allclose(
        [*found.values()], [contour.mean(), contour.std(), *quartiles, *shape, slope]
    )


def test_blocks_leave_no_seams(rng, monkeypatch):
    sound = tone(1) + rng.normal(0, 0.05, 16_000)
    whole = measured(sound)
    monkeypatch.setattr(acoustic, "FRAMES_PER_BATCH", 7)
    assert measured(sound) == pytest.approx(whole, rel=1e-4, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_silence_has_features_and_a_click_has_none():
    assert measured(np.zeros(8000))["voiced_share"] == 0
    assert measured(tone(0.06))["voiced_share"] == 1
    assert extract(sound_file(tone(0.05)), "acoustic") is None
