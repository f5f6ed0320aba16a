import numpy as np
import pytest

from paretofuse.errors import ContentError
from paretofuse.features.tables.joined import Table


def read(text, ids, columns=None, is_manifest=False):
    return Table(columns).read(text.encode(), ids, ["Digit", "speaker"], is_manifest)


def test_rows_are_matched_by_id_and_never_by_position():
    dataset = read("id,a,b\nz,1,2\nx,3,4\nunused,0,0\n", ["x", "z"])
    np.testing.assert_array_equal(dataset.values, [[3, 4], [1, 2]])


def test_the_label_and_the_group_never_become_features():
    assert read("id,digit,speaker,a\nx,7,3,1\n", ["x"]).names == ["a"]
    with pytest.raises(ContentError, match="digit cannot be a feature"):
        read("id,digit,a\nx,7,1\n", ["x"], columns=["a", "digit"])


def test_row_counters_remarks_and_excluded_columns_are_no_features():
    rows = "".join(f"s{n},{n + 1},take {n},{n % 2},{n % 3}\n" for n in range(12))
    data = f"id,number,remarks,site,a\n{rows}".encode()
    assert Table(exclude=["Site"]).read(data, ["s1"], [], False).names == ["a"]


def test_the_order_of_the_columns_changes_nothing():
    np.testing.assert_equal(
        vars(read("b,id,a\n2,x,1\n", ["x"])), vars(read("id,a,b\nx,1,2\n", ["x"]))
    )


def test_a_sample_with_no_row_or_an_empty_one_lacks_the_modality():
    assert read("id,a,b\nx,1,\ny,,\n", ["x", "y", "z"]).present.tolist() == [True, False, False]


def test_a_manifest_can_hold_its_own_features():
    dataset = read("digit,a\n7,0.5\n8,1.5\n", ["1", "2"], is_manifest=True)
    np.testing.assert_array_equal(dataset.values, [[0.5], [1.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a\n7,1\n123,2\n", "no row for 007, while its own ids include 7"),
        ("id,a\n007,1\n007,2\n", "duplicate id '007'"),
        (",f1,f2\na,1,2\nb,4,5\n", "no id column"),
        ("a,b\n1,2\n3,4\n", "no id column"),
        ("id,a,b\n007,1,loud\n123,2,3\n", "'loud' is not a number.*`exclude`"),
    ],
)
def test_a_table_that_cannot_be_joined_says_why(text, message):
    with pytest.raises(ContentError, match=message):
        read(text, ["007", "123"])
