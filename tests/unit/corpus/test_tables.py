import numpy as np
import pytest

from paretofuse.corpus.cells import numbers
from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.spelling import spelling_problems
from paretofuse.corpus.tables import find_header, read_rows
from paretofuse.errors import ContentError
from tests.support import write

CLEAN = "id,label,pitch,energy\n007,None,1.5,-2\n010,Ärger,,3000.25\n"
SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "spaces between thousands": CLEAN.replace("3000", "3\N{NO-BREAK SPACE}000").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode(),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "title": f"Recordings, spring\n\n{CLEAN}".encode(),
    "a column's name as the title": f"ID\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "padded capitals": CLEAN.replace("id,label", " ID , Label ").replace(",N", ", N").encode(),
    "trailing separator": CLEAN.replace("25\n", "25,\n").replace("-2\n", "-2,\n").encode(),
    "index column": b",id,label,pitch,energy\n0,007,None,1.5,-2\n1,010,\xc3\x84rger,NA,3000.25\n",
    "index saved twice": CLEAN.replace("\n0", "\n5,0").replace("id", "Unnamed: 0,id").encode(),
}


def read(data):
    rows = read_rows(find_header(data, lambda columns: "id" in columns), as_text={"id", "label"})
    return rows, numbers(rows.drop(columns=["id", "label"]))


@pytest.mark.parametrize("data", [CLEAN.encode(), *SAVED_AS.values()], ids=["clean", *SAVED_AS])
def test_a_table_reads_the_same_however_it_was_saved(data):
    rows, values = read(data)
    assert rows["id"].tolist() == ["007", "010"]
    assert rows["label"].tolist() == ["None", "Ärger"]
    np.testing.assert_array_equal(values, [[1.5, -2], [np.nan, 3000.25]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;label;a\n1;x;1,234\n", r"line 2, column a: the comma in '1,234'"),
        ("id;label;a;b\n1;x;1,5;2.5\n", "may mark decimals or thousands"),
        ("title\nid,label,a\n1,x,2\n\n2,x,tall\n", "line 5, column a: 'tall' is not a number"),
        ("id,label,a\n1,x,inf\n", "line 2, column a: the value is infinite"),
        ("id,label,a\n1,x,1,5\n", "line 2 has more cells"),
        ("id,label,a\n1,x,1\n2,x,1,5,7\n", "line 3 has more cells"),
        ("id,label,a,A\n1,x,1,2\n", "more than one column is called a"),
        ('id,label,a\n1,"x,1\n', "line 2: a quote .* never closed"),
        ('id,label,a,b\n1,x,2,"so, then\n', "line 2: a quote .* never closed"),
        ('id,label,a\n1,"x\ny",1\n2,x,tall\n', "line 4, column a: 'tall'"),
        ('id,label,a\n1,"x\ny",1\n2,x,1,2,3\n', "line 4 has more cells"),
        ("id,label,a,b\n1,x,1,2\n2,x,2\n3,x,1,2\n", "line 3 has 3 of the header's 4 cells"),
        ('id,label,a,b\n1,"x,1,y",2\n2,x,1,2\n', "line 2 has 3 of the header's 4 cells"),
        ("id,label,a\n1,x,1\x002\n", "line 2 holds a zero byte"),
        ('{"id": 1, "label": "x", "a": 1}\n\n{"id": 2, "a": "tall"}', "line 3, column a: 'tall'"),
        ('{"id": 1, "label": "x"}\n{"id": 2, "lab', "line 2 is not valid JSON"),
        ('[{"id": 1, "label": "x"},\n{"id": 2, "label": "y"}', "line 2 is not valid JSON"),
        ('{"id": 1, "label": "x", "label": "y"}', "the key 'label' twice"),
        ("\n\n", "holds no table"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message):
    with pytest.raises(ContentError, match=message):
        read(text.encode())


def transcripts(separator, *texts):
    rows = [(str(n), text, f"class{n}") for n, text in enumerate(texts)]
    data = "\n".join(map(separator.join, [("id", "text", "label"), *rows])).encode()
    return read_rows(find_header(data, lambda columns: "id" in columns), {"id", "label"})


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_stray_quote_is_text_and_swallows_no_row(separator):
    texts = ['"Wait here.', "Yes.", '"No" she said.', 'A 5" nail.', '"And then']
    rows = transcripts(separator, *texts)
    assert rows["text"].tolist() == texts
    assert rows["label"].tolist() == [f"class{n}" for n in range(5)]


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_quotation_that_spans_rows_is_refused_with_its_lines(separator):
    with pytest.raises(ContentError, match=r"line 3 opens a quote .* that line 5 closes"):
        transcripts(separator, "One.", '"Two.', "Three.", 'Four."')


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_quoted_cell_may_hold_line_breaks_and_prose(separator):
    rows = transcripts(separator, '"Well, yes.\n\nOne, two, ""three"", four"', "Next.")
    assert rows["text"].to_dict() == {2: 'Well, yes.\n\nOne, two, "three", four', 5: "Next."}


def test_rows_may_leave_off_a_last_column_that_is_seldom_filled():
    rows, _ = read(b"id,label,a,retake\n1,x,5\n2,y,6,1\n3,z,7\n")
    assert rows["a"].tolist() == [5, 6, 7]


def test_nested_json_becomes_columns_and_keys_may_be_ids():
    rows, values = read(b'{"007": {"label": 1.0, "mfcc": [2, null], "voice": {"f0": 90}}}')
    assert list(rows) == ["id", "label", "mfcc.0", "mfcc.1", "voice.f0"]
    assert rows[["id", "label"]].to_numpy().tolist() == [["007", "1.0"]]
    np.testing.assert_array_equal(values, [[2, np.nan, 90]])


def test_any_script_is_read_as_typed_and_an_old_encoding_is_refused_and_not_guessed():
    assert read("id,label,a\n1,怒り,\N{MINUS SIGN}4\n".encode())[0]["label"].tolist() == ["怒り"]
    with pytest.raises(ContentError, match="line 3 is not UTF-8"):
        read(CLEAN.encode("cp1252"))


def test_without_an_id_column_a_sample_is_named_by_its_file_or_its_row(tmp_path):
    path = write(tmp_path / "m.csv", "file,label\na/1.wav,x\nb/1.wav,y\n")
    assert read_manifest(str(path), ["label"], ["file"]).ids == ["a/1.wav", "b/1.wav"]
    write(path, "pitch,label\n5,x\n6,y\n")
    assert read_manifest(str(path), ["label"], []).ids == ["1", "2"]


@pytest.mark.parametrize(
    "slip", ["Anger", "anger.", "anger\0", 'anger"', "an\N{ZERO WIDTH SPACE}ger"]
)
def test_a_slip_of_the_hand_does_not_become_a_class(slip):
    (problem,) = spelling_problems("label", ["anger", slip, "fear"])
    assert repr(slip) in problem
