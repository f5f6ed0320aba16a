import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.errors import ContentError
from paretofuse.features.base import Features
from paretofuse.features.datasets import merge, stack, unstack
from paretofuse.features.tables.joined import SequenceTable

ROWS = ["b,10,5,6", "a,0,1,2", "b,9,3,4", "c,,,"]


def read(text, ids="abc", time="frame", **settings):
    return SequenceTable(time=time, **settings).read(text.encode(), [*ids], ["label"], False)


def table(rows, header="id,frame,x,y"):
    return "\n".join([header, *rows])


@given(st.permutations(ROWS))
def test_steps_follow_their_time_whatever_the_order_of_the_rows(rows):
    dataset = read(table(rows))
    assert dataset.names == ["x", "y"]
    assert [dataset.sequence(row).tolist() for row in range(3)] == [[[1, 2]], [[3, 4], [5, 6]], []]
    assert dataset.present.tolist() == [True, True, False]


def test_without_a_time_the_rows_keep_their_order():
    assert read(table(ROWS), time=None, exclude=["frame"]).sequence(1).tolist() == [[5, 6], [3, 4]]


def test_clock_times_keep_their_precision():
    dataset = read(table(["a,1700000000.02,2,2", "a,1700000000.01,1,1"]), "a")
    assert dataset.values[:, 0].tolist() == [1, 2]


def test_a_spreadsheets_table_with_its_own_id_column_and_the_label():
    text = "Calls\n\nRecord ID;Frame;X;Label\r\na;0,5;1,5;7\r\n;;;\r\na;0,25;2,5;7\r\n"
    dataset = read(text, "a", id_column="record id")
    assert (dataset.names, dataset.values.tolist()) == (["x"], [[2.5], [1.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table([*ROWS, "b,9,0,0"]), "line 6: 'b' has frame 9 twice"),
        (table([*ROWS, "b,,0,0"]), "line 6 has no frame"),
        (table([*ROWS, ",11,0,0"]), "line 6 has no id"),
        (table(ROWS, "id,frames,x,y"), "no column 'frame' .* Did you mean 'frames'"),
        (table([*ROWS, "B,11,0,0"]), "the id 'B' beside 'b'"),
        (table(["A,0,1,2"]), "no row for a, b, c, while its own ids include A"),
    ],
)
def test_a_faulty_table_is_explained(text, message):
    with pytest.raises(ContentError, match=message):
        read(text)


@given(st.lists(st.integers(0, 4), min_size=1).filter(any))
def test_ragged_clips_survive_stacking_and_merging(lengths):
    clips = [
        Features(np.full((n, 2), row, np.float32), ["x", "y"]) if n else None
        for row, n in enumerate(lengths)
    ]
    halves = [[c if row % 2 == half else None for row, c in enumerate(clips)] for half in (0, 1)]
    merged = merge([stack(half, lengths) for half in halves])
    assert [c and c.values.tolist() for c in unstack(merged)] == [
        c and c.values.tolist() for c in clips
    ]
