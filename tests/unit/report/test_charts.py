from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.report.charts import Line, Row, line_chart, matrix_chart, row_chart
from paretofuse.report.svg import Scale, fitted, width_of

values = st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=1)


def drawn(figure, tag):
    return fromstring(figure.svg).findall(f".//{{*}}{tag}")


@given(values)
def test_a_scale_covers_its_values_with_few_ticks(numbers):
    scale = Scale.over(numbers, 0, 100)
    assert 2 <= len(scale.ticks) <= 7
    assert all(-0.01 <= scale(number) <= 100.01 for number in numbers)


def test_a_dot_lies_where_the_axis_says():
    figure = row_chart("name", "Score", [Row("a", 30, "", [20, 60]), Row("b", 45, "")])
    tick = {text.text: float(text.get("x")) for text in drawn(figure, "text")}
    dots = [float(dot.get("cx")) for dot in drawn(figure, "circle")]
    assert dots == pytest.approx([tick["30"], (tick["40"] + tick["50"]) / 2], abs=0.1)


def test_a_matrix_has_true_classes_down_and_shades_by_row():
    figure = matrix_chart("name", "Title", ["a", "b"], np.array([[0, 3], [10, 30]]))
    cells = {cell[0].text: cell for cell in drawn(figure, "rect") if len(cell)}
    assert list(cells) == ["a as b: 3 (100%)", "b as a: 10 (25%)", "b as b: 30 (75%)"]
    x, y, shade = ([float(c.get(k)) for c in cells.values()] for k in ("x", "y", "fill-opacity"))
    assert x[1] < x[0] == x[2]
    assert y[0] < y[1] == y[2]
    assert shade[1] < shade[2] < shade[0]


@given(st.text(st.characters() | st.sampled_from("<>&\"'$\0\x1b\uffff")))
def test_any_label_stays_text_in_a_well_formed_file(label):
    for figure in (
        row_chart("name", label, [Row(label, 1, label)], (0, label)),
        line_chart("name", label, (label, label), [Line(label, [0], [1])], categories=[label]),
        matrix_chart("name", label, [label, "<script/>"], np.eye(2, dtype=int)),
    ):
        tags = {element.tag.partition("}")[2] for element in drawn(figure, "*")}
        assert tags <= {"rect", "line", "text", "title", "circle", "path"}


def test_long_names_are_cut_to_fit_and_keep_their_ends():
    for stem in "spectral_roll_off" * 5, "怒" * 40:
        first, second = (fitted(f"{stem}_{number}", 150) for number in (1, 2))
        assert first != second
        assert 100 < width_of(first) <= 150
