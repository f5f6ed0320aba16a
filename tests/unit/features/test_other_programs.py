"""The files that OpenFace and openSMILE write."""

import numpy as np
import pytest

from paretofuse.errors import ContentError, InputError
from paretofuse.features.tables.joined import SequenceTable, Table
from tests.unit.features.recordings import extract

OPENFACE = """\
frame, face_id, timestamp, confidence, success, x_0, x_1, y_0, y_1, X_0, X_1, Y_0, Y_1, Z_0, Z_1, \
eye_lmk_x_0, eye_lmk_X_0, AU01_r, AU01_c
1, 0, 0.00, 0.98, 1, 10, 11, 5, 5, 0, 20, 0, 0, 500, 507, 3, 4, 1.0, 0
2, 0, 0.04, 0.90, 0, 0, 99, 0, 0, 0, 99, 0, 0, 0, 0, 0, 0, 0.0, 0
3, 0, 0.08, 0.43, 1, 0, 99, 0, 0, 0, 99, 0, 0, 0, 0, 0, 0, 5.0, 1
4, 0, 0.12, 0.93, 1, 20, 23, 6, 6, 0, 40, 0, 0, 500, 507, 3, 4, 2.0, 1
"""
SECOND_FACE = "4, 1, 0.12, 0.88, 1, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4.0, 1\n"
FUNCTIONALS = "name;frameTime;F0_sma_amean;mfcc_sma[1]_max\n'a';0.5;1.2e+02;3\n'b';0.7;2.1e+02;4\n"
ARFF = """\
@relation openSMILE_features

@attribute name string
@attribute frameTime numeric
@attribute F0_sma_amean numeric
@attribute mfcc_sma[1]_max numeric
@attribute class numeric

@data

'a',0.5,1.2e+02,3,0
'b',0.7,2.1e+02,4,1
"""
DESCRIPTORS = "name;frameTime;F0_sma\n'a';0.00;1\n'a';0.01;2\n'a';0.02;3\n'a';0.02;4\n"


def named(text, extractor, **settings):
    features = extract(text.encode(), extractor, **settings)
    return {name: v for name, v in zip(features.names, features.values, strict=True) if v}


@pytest.mark.parametrize("text", [OPENFACE, OPENFACE.swapcase()], ids=["as written", "swapped"])
def test_openfaces_markers_are_its_pixels_or_its_millimetres_in_the_frames_it_trusts(text):
    assert named(text, "markers", origin=0) == {"x_1_mean": 2, "x_1_std": 1}
    in_space = named(text, "markers", origin=0, dimensions=3)
    assert in_space == {"x_1_mean": 30, "x_1_std": 10, "z_1_mean": 7}


def test_action_units_are_summarised_or_kept_as_a_sequence():
    means = {"au01_c_mean": 0.5, "au01_r_mean": 1.5}
    assert named(OPENFACE, "action-units") == means | {"au01_c_std": 0.5, "au01_r_std": 0.5}
    steps = extract(OPENFACE.encode(), "clip-sequence", columns=["AU*_r"], least_confidence=0)
    np.testing.assert_equal(tuple(steps), ([[1], [5], [2]], ["au01_r"], [0, 0.08, 0.12]))


def test_of_several_faces_none_is_guessed():
    with pytest.raises(InputError, match=r"several faces \(0, 1\). Choose one with `face`"):
        named(OPENFACE + SECOND_FACE, "markers")
    assert named(OPENFACE + SECOND_FACE, "markers", origin=0, face=1) == {"x_1_mean": 8}


@pytest.mark.parametrize("extractor", ["markers", "action-units", "clip-sequence"])
def test_a_clip_in_which_openface_failed_lacks_the_modality(extractor):
    assert extract(OPENFACE.encode(), extractor, least_confidence=1) is None


@pytest.mark.parametrize("text", [FUNCTIONALS, FUNCTIONALS.replace(";", "\t"), ARFF])
def test_opensmiles_functionals_are_read_without_their_time_and_class(text):
    dataset = Table().read(text.encode(), ["b", "a"], ["emotion"], False)
    assert dataset.values.tolist() == [[210, 4], [120, 3]]
    first_clip = text.rpartition("'b'")[0]
    assert named(first_clip, "clip-table") == {"f0_sma_amean": 120, "mfcc_sma[1]_max": 3}


def test_opensmiles_descriptors_are_read_up_to_their_repeated_last_stamp():
    own = extract(DESCRIPTORS.encode(), "clip-sequence")
    shared = SequenceTable(time="frameTime").read(DESCRIPTORS.encode(), ["a"], [], False)
    for found in own, shared:
        np.testing.assert_equal([found.values, found.times], [[[1], [2], [3]], [0, 0.01, 0.02]])


def test_clips_that_opensmile_ran_together_are_not_taken_for_one():
    unnamed = FUNCTIONALS.replace("'a'", "'unknown'").replace("'b'", "'unknown'")
    with pytest.raises(ContentError, match="-instname"):
        Table().read(unnamed.encode(), ["a"], [], False)
    with pytest.raises(InputError, match="2 rows, and clip-table takes one"):
        named(unnamed, "clip-table")
    with pytest.raises(InputError, match="two rows have the time 0 s"):
        named(f"{DESCRIPTORS}'b';0.00;1\n", "clip-sequence")
