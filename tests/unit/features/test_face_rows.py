"""The tables of face trackers other than OpenFace: several people, and frames with no face."""

import numpy as np
import pandas as pd
import pytest

from paretofuse.errors import ContentError, InputError
from paretofuse.features.tables.joined import SequenceTable
from tests.unit.features.recordings import extract

POINTS = [f"{axis}_{point}" for axis in "xy" for point in range(3)]
UNITS = ["AU06", "AU12"]
READERS = {
    "markers": {},
    "action-units": {},
    "clip-sequence": {"columns": ["AU*"], "frame_rate": 10},
}


def person(left, smile):
    rng = np.random.default_rng(left)
    points = np.array([left, left + 40, left + 20, 100, 100, 150]) + rng.normal(size=(12, 6))
    units = rng.uniform(smile, smile + 0.1, (12, 2))
    return pd.DataFrame(np.c_[points, units], columns=POINTS + UNITS).assign(frame=range(12))


ANN, BEN = person(80, 0.8), person(400, 0.1)


def read(rows, extractor, **settings):
    data = rows.to_csv(index=False).encode()
    return tuple(extract(data, extractor, **READERS[extractor], **settings))


def together(column=None, names=(0, 1)):
    """Ben is away for two frames, and the order within a frame changes."""
    people = [
        rows.assign(**{column: name} if column else {})
        for rows, name in zip([ANN, BEN.drop([3, 4])], names, strict=True)
    ]
    return pd.concat(people).sample(frac=1, random_state=0).sort_values("frame")


@pytest.mark.parametrize("extractor", READERS)
@pytest.mark.parametrize(
    "rows",
    [
        together("Identity", ["Person_0", "Person_1"]),
        together("track id"),
        together("name", ["Ann", "Ben"]),
        together("face").rename(columns={"frame": "timestamp"}),
        together(),
    ],
    ids=["py-feat", "tracks", "names", "times", "unnumbered"],
)
def test_two_people_are_refused_until_one_is_chosen(rows, extractor):
    with pytest.raises(InputError, match=r"several faces \(0, 1\). Choose one with `face`"):
        read(rows, extractor)
    for face, alone in enumerate([ANN, BEN.drop([3, 4])]):
        np.testing.assert_equal(read(rows, extractor, face=face), read(alone, extractor))


def test_people_who_take_turns_are_not_averaged():
    rows = pd.concat([ANN[:6].assign(person=1), BEN[6:].assign(person=2)])
    with pytest.raises(InputError, match=r"several faces \(1, 2\)"):
        read(rows, "action-units")


def test_people_who_cannot_be_told_apart_are_refused_even_with_face():
    with pytest.raises(InputError, match=r"nothing tells whose they are\. Add a column face_id"):
        read(together().drop(columns=POINTS), "action-units", face=0)


def test_a_coarse_clock_or_a_repeated_row_is_no_second_person():
    coarse = ANN.drop(columns="frame").assign(time=0)
    np.testing.assert_equal(read(coarse, "markers"), read(ANN, "markers"))
    twice = pd.concat([ANN, ANN]).sort_values("frame")
    np.testing.assert_allclose(read(twice, "markers")[0], read(ANN, "markers")[0])


LOST = ANN["frame"].isin([2, 3, 7])


def filled(columns, value):
    rows = ANN.copy()
    rows.loc[LOST, columns] = value
    return rows


@pytest.mark.parametrize("extractor", READERS)
@pytest.mark.parametrize(
    "rows",
    [
        filled(POINTS + UNITS, 0),
        filled(POINTS + UNITS, -1),
        ANN.assign(face_detected=~LOST),
        ANN.assign(FaceScore=0.6 * ~LOST),
    ],
    ids=["zeros", "minus one", "flag", "score"],
)
def test_frames_without_a_face_are_skipped(rows, extractor):
    np.testing.assert_equal(read(rows, extractor), read(ANN[~LOST], extractor))


def test_action_units_of_zero_mean_no_face_only_where_a_face_never_gives_them():
    rows = filled(UNITS, 0).drop(columns=POINTS)
    np.testing.assert_equal(read(rows, "action-units"), read(ANN[~LOST], "action-units"))
    coded = pd.DataFrame({"AU06": [0, 1, 0, 0], "AU12": [0, 1, 1, 0]})
    assert read(coded, "action-units")[0][:2].tolist() == [0.25, 0.5]


def test_a_hidden_point_that_is_parked_at_zero_is_no_position():
    parked, empty = (read(filled(["x_2", "y_2"], each), "markers") for each in (0, np.nan))
    np.testing.assert_equal(parked, empty)
    np.testing.assert_allclose(empty[0][:6], read(ANN, "markers")[0][:6], atol=0.5)


def test_one_table_for_all_clips_skips_rows_without_a_face_and_refuses_two_people():
    def steps(rows):
        data = rows.assign(id="a").to_csv(index=False).encode()
        return SequenceTable(UNITS).read(data, ["a"], [], False).values

    np.testing.assert_equal(steps(filled(POINTS + UNITS, 0)), steps(ANN[~LOST]))
    with pytest.raises(ContentError, match="rows of 'a' follow several faces"):
        steps(together())


def test_a_frame_rate_neither_hides_dropped_frames_nor_overrules_the_times():
    rows = ANN.assign(time=ANN["frame"] / 10).drop(columns="frame")
    assert read(rows[~LOST], "clip-sequence")[2].tolist() == rows["time"][~LOST].tolist()
    with pytest.raises(InputError, match="but `frame_rate` is 10"):
        read(rows.assign(time=rows["time"] / 3), "clip-sequence")
