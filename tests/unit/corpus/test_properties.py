"""What was written is what is read, or the file is refused."""

import csv
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.corpus.annotations import Annotation, read_annotations
from paretofuse.corpus.tables import find_header, read_rows
from paretofuse.errors import ContentError

COLUMNS = ["id", "text", "label"]
separators = st.sampled_from(",;\t|")
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


def rows_of(alphabet):
    cells = st.text(alphabet, max_size=6)
    numbered = st.lists(st.tuples(cells, cells), min_size=1, max_size=5).map(enumerate)
    return numbered.map(lambda rows: [[f"r{n}", *row] for n, row in rows])


def delimited(rows, separator, **options):
    csv.writer(text := io.StringIO(), delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def read(data):
    header = find_header(data, lambda columns: "id" in columns)
    return read_rows(header, COLUMNS).to_numpy().tolist()


def stripped(rows):
    return [[cell.strip() for cell in row] for row in rows]


@given(
    rows_of('aé0 ",;\t|\n\\#'),
    separators,
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encodings,
)
def test_a_properly_quoted_table_is_read_as_written(rows, separator, quoting, encoding):
    data = delimited([COLUMNS, *rows], separator, quoting=quoting).encode(encoding)
    try:
        found = read(data)
    except ContentError:  # only a cell that could as well be several rows may be refused
        assert any("\n" in cell for row in rows for cell in row)
    else:
        assert found == stripped(rows)


@settings(max_examples=200)
@given(rows_of('ab "').map(stripped), separators)
def test_unescaped_quotes_never_move_or_lose_a_cell(rows, separator):
    def without_quotes(table):
        return stripped([[cell.replace('"', "") for cell in row] for row in table])

    try:
        found = read("\n".join(map(separator.join, [COLUMNS, *rows])).encode())
    except ContentError as error:
        refusal = str(error)
    else:
        refusal = None
        assert without_quotes(found) == without_quotes(rows)
    assert refusal is None or refusal.startswith("line ")


@settings(max_examples=50)
@given(rows_of('aé0 ",\t\\{['), st.booleans())
def test_json_is_read_as_written(rows, as_array):
    objects = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    text = json.dumps(objects, indent=1) if as_array else "\n".join(map(json.dumps, objects))
    assert read(text.encode()) == stripped(rows)


# Each layout makes a row from a file's name, a start, a length and a label. Times are in ms.
LAYOUTS = {
    "file,start,end,label": lambda f, s, n, label: [f, s / 1000, (s + n) / 1000, label],
    "id,event_label,filename,onset_ms,duration_ms": lambda f, s, n, label: [s, label, f, s, n],
    "Begin Time (s),End Time (s),Begin File,File Offset (s),Species": lambda f, s, n, label: [
        *(3600 + time / 1000 for time in (s, s + n)),
        *(f, s / 1000, label),
    ],
}
events = st.tuples(
    st.sampled_from(["a.wav", "night/b.wav"]),
    st.integers(0, 10**7),
    st.integers(1, 10**5),
    st.text('aé0 ",;', min_size=1, max_size=5).map(lambda text: f"x{text}".strip()),
)


@settings(max_examples=60)
@given(st.lists(events, max_size=5), st.sampled_from(list(LAYOUTS)), separators, encodings)
def test_annotations_are_read_as_written(marks, layout, separator, encoding):
    rows = [layout.split(","), *(LAYOUTS[layout](*mark) for mark in marks)]
    found = read_annotations(delimited(rows, separator).encode(encoding))
    in_ms = [a._replace(start=round(a.start * 1000), end=round(a.end * 1000)) for a in found]
    assert sorted(in_ms) == sorted(Annotation(s, s + n, text, "", f) for f, s, n, text in marks)
