"""Training rows are known by their content, and equal rows that arise by chance are not."""

import numpy as np
import pytest

from paretofuse.registry.seen_rows import Fingerprints, TrainingRows
from paretofuse.values import Dataset


def dataset(values):
    return Dataset(np.asarray(values, np.float32), np.ones(len(values), bool), [])


def seen(training, new, groups=None):
    rows = np.arange(len(training))
    known = TrainingRows.of(dataset(training), rows, rows if groups is None else groups)
    return known.matching_rows(dataset(new)).tolist()


def fingerprints(training, labels=None):
    rows = np.arange(len(training))
    return Fingerprints.of(dataset(training), rows, rows % 3, labels or ["a"] * len(rows))


RESAVED = {
    "as it is": lambda x: x,
    "six digits": np.vectorize(lambda value: float(f"{value:.6g}")),
    "six decimals": lambda x: x.round(6),
    "two decimals": lambda x: x.round(2),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("width", [8, 200])
def test_one_training_row_among_new_ones_is_found_however_it_was_rounded(rng, resave, width):
    training, new = rng.normal(size=(2, 120, width)) * rng.uniform(1, 500, width)
    training[17, 3] = np.nan
    assert seen(training, resave(new)) == []
    new[5] = training[17]
    assert seen(training, resave(new)) == [5]


def likert(rng, n):
    return rng.integers(1, 6, (n, 4))


def symptoms(rng, n, ill=0.5):
    """Forty columns that mostly agree, so that rows are far less rare than they look."""
    return (rng.random((n, 1)) < ill) ^ (rng.random((n, 40)) < 0.02)


def derived(rng, n):
    return rng.integers(0, 400, (n, 1)) * np.linspace(0.37, 9.1, 20)


COARSE = {
    "yes or no": lambda rng, n: rng.integers(0, 2, (n, 3)),
    "likert": likert,
    "one count": lambda rng, n: rng.poisson(300, (n, 1)),
    "one decimal": lambda rng, n: rng.normal(5, 0.5, (n, 4)).round(1),
    "symptoms": symptoms,
    "derived": derived,
}


@pytest.mark.parametrize("draw", COARSE.values(), ids=COARSE)
def test_rows_that_are_equal_by_chance_are_not_taken_for_training_rows(rng, draw):
    for n_training, n_new in [(120, 120), (120, 1000), (1000, 30), (60, 3)] * 2:
        assert seen(draw(rng, n_training), draw(rng, n_new)) == []


def test_a_population_with_more_of_the_common_rows_is_no_copy(rng):
    assert seen(symptoms(rng, 300), symptoms(rng, 300, ill=0.02)) == []


def test_what_describes_a_speaker_may_recur_in_a_new_speaker():
    ages_and_sexes = np.repeat([[23, 0], [41, 1], [35, 1], [52, 0]], 40, axis=0)
    assert seen(ages_and_sexes, ages_and_sexes[:40], groups=np.arange(160) // 40) == []


def test_a_copy_of_part_of_a_coarse_table_is_found(rng):
    training = likert(rng, 120)
    assert seen(training, training[::-3]) == list(range(40))


def test_training_rows_are_found_among_thousands_of_sparse_columns(rng):
    training, new = rng.random((2, 200, 2000)) < np.linspace(0.005, 0.4, 2000)
    new[:2] = training[:2]
    assert seen(training, new) == [0, 1]


def test_a_shared_model_knows_its_measured_rows_and_no_column_that_could_be_tried_out(rng):
    training = np.hstack([likert(rng, 120), rng.normal(size=(120, 8))])
    known = fingerprints(training)
    assert known.columns == list(range(4, 12))
    assert known.matching_rows(dataset([rng.normal(size=12), training[7]])).tolist() == [1]


@pytest.mark.parametrize("draw", [likert, symptoms, lambda rng, n: rng.normal(size=(n, 2))])
def test_a_shared_model_has_no_fingerprint_of_a_row_that_could_be_guessed(rng, draw):
    training, labels = draw(rng, 120), [*"ab" * 60]
    known = fingerprints(training, labels)
    assert known.rows == []
    assert known.matches_table(dataset(training[::-1]), labels[::-1])
    assert not known.matches_table(dataset(draw(rng, 120)), labels)
