import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.corpus import crickets
from paretofuse.errors import InputError
from paretofuse.features.audio.pulses import Pulses, find_pulses
from tests.support import sound_file
from tests.unit.features.recordings import extract

RATE = 44_100
TIME = np.arange(RATE) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.01, RATE)
SONG = np.sin(2 * np.pi * 4500 * TIME) * ((TIME - 0.025) % 0.05 < 0.02) + NOISE
DETECTOR = Pulses("all", 6, 0.002, None)


def features(sound, **keys):
    return extract(sound_file(sound, RATE), "pulses", **keys)


def test_twenty_bursts_of_20_ms_every_50_ms():
    _, starts, ends = DETECTOR.detect(SONG, RATE)
    assert len(starts) == 20
    assert np.diff(starts) / RATE == pytest.approx(0.05, abs=5e-5)
    assert np.mean(ends - starts) / RATE == pytest.approx(0.0219, abs=5e-5)
    length, distance, contour = (
        features(SONG, feature=f).values for f in ("length", "distance", "contour")
    )
    assert [length.shape, distance.shape, contour.shape] == [(15, 6), (15, 5), (15, 16)]
    assert np.exp(length) == pytest.approx(0.0219, abs=1e-4)
    assert np.exp(distance) == pytest.approx(0.05, abs=1e-4)
    assert contour[:, 2:-2] == pytest.approx(1, abs=0.02)
    np.testing.assert_array_equal(features(SONG).values, np.hstack([length, distance, contour]))


@settings(max_examples=10)
@given(st.floats(1e-3, 1))
def test_a_change_of_gain_changes_nothing(gain):
    np.testing.assert_allclose(features(gain * SONG).values, features(SONG).values, atol=1e-5)


def test_a_dip_is_bridged_but_a_click_and_a_faint_run_are_no_pulses():
    envelope = np.zeros(200)
    envelope[10:30] = envelope[32:50] = envelope[80:82] = 1
    envelope[120:150] = 0.3
    np.testing.assert_equal(find_pulses(envelope, shortest=5), ([10], [50]))


@pytest.mark.parametrize(
    "sound",
    [0 * SONG, NOISE, np.sin(2 * np.pi * 4500 * TIME), SONG[: RATE // 4], SONG[:3]],
    ids=["silence", "noise", "tone", "five pulses", "three samples"],
)
def test_a_song_without_a_window_of_pulses_lacks_the_modality(sound):
    assert features(sound) is None


def test_a_high_pass_filter_removes_rumble():
    windy = 0.1 * SONG + 0.8 * np.sin(2 * np.pi * 150 * TIME) * np.sin(np.pi * TIME)
    found = features(windy, feature="distance", high_pass=1000)
    assert np.exp(found.values) == pytest.approx(np.full((15, 5), 0.05), abs=2e-4)
    with pytest.raises(InputError, match="no sound above 22050 Hz"):
        features(SONG, high_pass=30_000)


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_every_generated_pulse_is_found(seed):
    rng = np.random.default_rng(seed)
    sound, truth = crickets.Cricket.species(rng).relative(rng, 0.1).sing(rng, seconds=1)
    _, *found = DETECTOR.detect(sound, crickets.RATE)
    np.testing.assert_allclose(np.transpose(found) / crickets.RATE, truth, atol=0.001)
