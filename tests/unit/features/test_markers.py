import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from paretofuse.errors import ContentError
from paretofuse.features.tables.per_clip import Markers


def extract(text, origin=0, *layout, **settings):
    features = Markers(origin, *layout, **settings).extract(io.BytesIO(text.encode()))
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
        ("1,2,3,4\n5,6,7,8\n", "no marker columns.*set `layout`"),
        ("x_0,y_0,x_1\n1,2,3\n", "lacks the columns y_1"),
        ("x_1,y_1,x_2,y_2\n1,2,3,4\n", "no point 0"),
    ],
)
def test_a_wrong_layout_is_named(text, message):
    with pytest.raises(ContentError, match=message):
        extract(text)


POINTS = np.random.default_rng(0).normal(0, 9, (12, 2, 3)).round(2)  # frames, points, axes


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("layout", ["interleaved", "blocks"])
@pytest.mark.parametrize(
    "saved",
    [
        {"header": False},
        {"header": False, "sep": ";", "decimal": ","},
        {"header": False, "sep": " "},
        {"header": False, "lineterminator": ",\r\n"},
        {"header": False, "index": True},
        {"header": True},
        {"header": "words", "index": True},
    ],
    ids=str,
)
def test_numbers_in_a_stated_layout_give_what_named_columns_give(saved, layout, dimensions):
    points = POINTS[:, :, :dimensions]
    named = {f"{a}_{p}": points[:, p, n] for p in (0, 1) for n, a in enumerate("xyz"[:dimensions])}
    table = pd.DataFrame((points.mT if layout == "blocks" else points).reshape(len(points), -1))
    table = table.add_prefix("column ") if saved["header"] == "words" else table
    text = table.to_csv(**{"index": False} | saved | {"header": bool(saved["header"])})
    found = extract(text, 0, layout, dimensions, skip_columns=int("index" in saved))
    assert found == extract(pd.DataFrame(named).to_csv())


def test_names_outrank_a_layout():
    assert extract("0_y,0_x,1_y,1_x\n0,0,1,2\n", 0, "blocks", 2)["x_1_mean"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7,2,3,4,5\n", "5 columns are not the x and y"),
        ("frame,time,a,b\n7,2,3,4\n", "4 columns are not the x and y"),
        ("".join(f"{n},{n / 25},3,4\n" for n in range(12)), "counts the rows"),
    ],
)
def test_frames_and_times_are_not_taken_for_a_marker(text, message):
    with pytest.raises(ContentError, match=f"{message}.*skip_columns"):
        extract(text, 0, "interleaved", 2)
