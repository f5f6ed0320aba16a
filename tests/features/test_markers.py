import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from paretofuse.errors import ContentError
from paretofuse.features.markers import Markers


def extract(text, origin=0):
    features = Markers(origin).extract(io.BytesIO(text.encode()))
    return features and dict(zip(features.names, features.values, strict=True))


def as_table(points):
    columns = [f"{axis}_{point}" for point in range(points.shape[1]) for axis in "xy"]
    return pd.DataFrame(points.reshape(len(points), -1), columns=columns).to_csv(index=False)


def test_a_marker_at_one_then_three_from_the_nose_has_mean_two_and_deviation_one():
    features = extract("frame,x_0,x_1,y_0,y_1\n0,10,11,5,5\n1,20,23,6,6\n")
    assert list(features)[:5] == ["x_0_mean", "x_1_mean", "y_0_mean", "y_1_mean", "x_0_std"]
    assert {name: v for name, v in features.items() if v} == {"x_1_mean": 2, "x_1_std": 1}


@given(
    arrays(int, (4, 3, 2), elements=st.integers(-500, 500)),
    arrays(int, (4, 1, 2), elements=st.integers(-500, 500)),
    st.sampled_from([None, 0, 2]),
)
def test_moving_the_head_changes_nothing(points, offsets, origin):
    moved = extract(as_table(points + offsets), origin)
    assert moved == pytest.approx(extract(as_table(points), origin), abs=1e-3)


def test_missing_frames_are_skipped_for_each_marker_and_an_unseen_marker_is_unknown():
    features = extract("X0,Y0,X1,Y1,X2,Y2\n0,0,1,1,,\n,,,,,\n0,0,,5,,\n")
    assert (features["x_1_mean"], features["y_1_mean"]) == (1, 3)
    assert np.isnan(features["x_2_mean"])


@pytest.mark.parametrize("rows", ["", "0,,,,\n1,,,,\n"])
def test_a_clip_with_no_marker_at_all_lacks_the_modality(rows):
    assert extract(f"frame,x_0,y_0,x_1,y_1\n{rows}") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n5,6,7,8\n", "no marker columns"),
        ("x_0,y_0,x_1\n1,2,3\n", "lacks the columns y_1"),
        ("x_1,y_1,x_2,y_2\n1,2,3,4\n", "no point 0"),
    ],
)
def test_a_wrong_layout_is_named(text, message):
    with pytest.raises(ContentError, match=message):
        extract(text)
