import io
from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.corpus.annotations import Annotation, read_annotations
from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.signals import read_channels
from paretofuse.errors import ContentError, InputError
from paretofuse.features.tables.joined import SequenceTable, Table
from paretofuse.report.spreadsheet import to_csv
from tests.support import write
from tests.unit.corpus.formats import SAVERS, xlsx
from tests.unit.features.recordings import extract

SAMPLES = pd.DataFrame(
    {
        "id": ["007", "1e3", "NA"],
        "label": ["None", "Ärger", "sad, a bit"],
        "speaker": [3, 20240101123, 4],
        "pitch": [0.1, np.nan, -1e-7],
        "pulses": [1, 2, 3000],
    }
)


@pytest.fixture(params=SAVERS)
def save(request):
    return SAVERS[request.param]


def manifest(tmp_path, data, file_columns=()):
    return read_manifest(str(write(tmp_path / "m", data)), ["label", "speaker"], file_columns)


def test_ids_labels_and_groups_stay_as_typed_in_every_format(save, tmp_path):
    found = manifest(tmp_path, save(SAMPLES))
    assert found.ids == ["007", "1e3", "NA"]
    assert found.column("label") == ["None", "Ärger", "sad, a bit"]
    assert found.column("speaker") == ["3", "20240101123", "4"]


def test_features_are_the_same_in_every_format_and_order(save):
    data = save(SAMPLES.iloc[::-1, ::-1])
    dataset = Table().read(data, ["007", "1e3", "NA"], ["label", "speaker"], False)
    assert dataset.names == ["pitch", "pulses"]
    np.testing.assert_array_equal(dataset.values, SAMPLES[dataset.names].to_numpy(np.float32))


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_every_other_reader_takes_workbooks_and_parquet(kind):
    rows = {"id": "a", "time": [0, 0.5], "x_0": 1, "y_0": 1, "x_1": [2, 4], "y_1": 1}
    data = SAVERS[kind](pd.DataFrame(rows))
    assert extract(data, "markers", origin=0).values.tolist() == [0, 2, 0, 0, 0, 1, 0, 0]
    assert read_channels(data, None)["x_1"].rate == 2
    assert SequenceTable(["x_1"], time="time").read(data, ["a"], [], False).times.tolist() == [
        0,
        0.5,
    ]
    marks = SAVERS[kind](pd.DataFrame({"start": [1], "end": [2.5], "label": [3]}))
    assert read_annotations(marks) == [Annotation(1, 2.5, "3")]


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=1, max_size=9))
def test_parquet_gives_back_every_float(values):
    table = pd.DataFrame({"id": range(len(values)), "a": np.float32(values), "b": 1})
    read = Table(["a"]).read(table.to_parquet(), [*map(str, table["id"])], [], False)
    np.testing.assert_array_equal(read.values[:, 0], table["a"])


def test_parquets_index_categories_and_whole_floats_read_as_they_were_meant(tmp_path):
    table = SAMPLES.assign(speaker=[3, None, 4], label=pd.Categorical([1, 2, 1])).set_index("id")
    found = manifest(tmp_path, table.to_parquet())
    assert found.ids == ["007", "1e3", "NA"]
    assert (found.column("label"), found.column("speaker")) == (["1", "2", "1"], ["3", "", "4"])


def test_of_several_sheets_each_reader_takes_the_only_one_that_fits(tmp_path):
    book = xlsx(
        {
            "notes": pd.DataFrame({"Recorded in spring": []}),
            "speakers": pd.DataFrame({"speaker": [3, 4], "age": [30, 41]}),
            "samples": SAMPLES[["id", "label", "speaker"]],
            "features": SAMPLES[["id", "pulses"]],
        }
    )
    assert manifest(tmp_path, book).column("label")[0] == "None"
    assert Table().read(book, ["NA"], ["label", "speaker"], True).values.tolist() == [[3000]]


def test_sheets_that_fit_alike_are_named_until_all_but_one_are_hidden(tmp_path):
    data = xlsx({"old": SAMPLES[:1], "new": SAMPLES})
    with pytest.raises(InputError, match="any of its sheets 'old', 'new' could be meant"):
        manifest(tmp_path, data)
    book = openpyxl.load_workbook(io.BytesIO(data))
    book["old"].sheet_state, book.active = "hidden", 1
    book.save(file := io.BytesIO())
    assert len(manifest(tmp_path, file.getvalue()).ids) == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            SAVERS["xlsx"](SAMPLES.assign(pitch=[1, "#DIV/0!", 2])),
            "line 5, column pitch: '#DIV/0!'",
        ),
        (SAVERS["arff"](SAMPLES.assign(pitch=[1, "high", 2])), "line 11, column pitch: 'high'"),
        (SAVERS["xlsx"](SAMPLES)[:900], "damaged, .* or no workbook"),
        (SAVERS["parquet"](SAMPLES)[:900], "not a sound Parquet table"),
        (SAMPLES.assign(pitch=[[1], [2], [3]]).to_parquet(), "column pitch holds lists"),
        (b"@relation r\n@attribute id string\n@data\n{0 a}\n", "sparse ARFF"),
    ],
    ids=["formula", "word", "half a workbook", "half a Parquet file", "lists", "sparse"],
)
def test_a_fault_is_named_by_its_place_in_the_users_own_file(data, message):
    with pytest.raises(ContentError, match=message):
        Table().read(data, ["007"], ["label"], False)


def test_text_that_was_guarded_against_a_spreadsheet_reads_back_as_it_was(tmp_path):
    labels = ["=1+1", "-", "'tis"]
    assert manifest(tmp_path, to_csv(SAMPLES.assign(label=labels))).column("label") == labels


@pytest.mark.parametrize(("on_disk", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_path_is_found_however_its_system_spelled_it(tmp_path, on_disk, typed):
    clip = write(tmp_path / "été" / normalize(on_disk, "Zoë 1") / "a #2?[x]%20.wav", "sound")
    cell = normalize(typed, "été\\Zoë 1\\a #2?[x]%20.wav")
    found = manifest(tmp_path, f"file,label,speaker\n{cell},a,b\n", ["file"])
    assert found.urls("file") == [str(clip)]
    assert found.ids == ["été/Zoë 1/a #2?[x]%20.wav"]
