"""The audit's tests of a corpus raise few false alarms."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.audit.audio import matching_pairs, signature, summarise_audio
from paretofuse.audit.description import confound
from paretofuse.audit.leaks import leaking_columns

PATIENTS = np.repeat(np.arange(20), 5)
GROUPS, LABELS = PATIENTS.astype(str).tolist(), (PATIENTS % 2).astype(str).tolist()


def test_a_running_number_is_found_among_noise_with_two_hundred_classes(rng):
    labels = np.repeat(np.arange(200), 5)
    values = np.column_stack([rng.normal(size=(1000, 60)), 3 * np.arange(1000)])
    assert leaking_columns(values, labels, None) == {60: pytest.approx(1)}


def test_luck_among_thousands_of_columns_or_few_patients_is_no_leak(rng):
    labels = np.arange(12) % 2
    assert not leaking_columns(rng.normal(size=(12, 5000)), labels, None)
    patients = np.repeat(np.arange(6), 20)
    assert not leaking_columns(rng.normal(size=(6, 50))[patients], patients % 2, patients)


def test_knowing_the_patient_is_no_confound_for_patients_are_held_out():
    assert confound("device", pd.Series(GROUPS), LABELS, None).uar == 1
    assert not confound("device", pd.Series(GROUPS), LABELS, GROUPS).is_alarming


def test_a_covariate_is_scored_by_the_recall_of_each_class():
    # Two of the ten ill patients were seen at the site of the healthy.
    site = pd.Series(np.where((PATIENTS % 2 == 1) & (PATIENTS > 3), "north", "south"))
    found = confound("site", site, LABELS, GROUPS)
    assert (found.uar, found.chance, found.is_alarming) == (0.9, 0.5, True)


def test_unrelated_measurements_rarely_raise_an_alarm(rng):
    draws = (rng.normal(size=20)[PATIENTS] + rng.normal(size=100) for _ in range(30))
    alarms = [confound("age", pd.Series(x), LABELS, GROUPS).is_alarming for x in draws]
    assert sum(alarms) <= 1


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.integers(0, 2000), st.floats(0.05, 2))
def test_a_cut_and_noisy_copy_is_found_among_other_sounds(seed, cut, gain):
    *sounds, noise = np.random.default_rng(seed).normal(size=(6, 16_000))
    copy = gain * (sounds[3] + 0.03 * noise)[cut:]
    signatures = [signature(sound, 8000) for sound in (*sounds, copy, copy[:100])]
    assert list(matching_pairs(signatures)) == [(3, 5)]


def test_held_vowels_of_one_pitch_are_not_the_same_sound(clips):
    assert not list(matching_pairs(signatures_of(clips.glob("video/*"))))


def signatures_of(paths):
    return [summarise_audio(io.BytesIO(path.read_bytes())).signature for path in sorted(paths)]
