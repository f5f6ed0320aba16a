import re
from xml.etree.ElementTree import fromstring

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.report import charts
from paretofuse.report.charts import (
    Line,
    Row,
    line_chart,
    matrix_chart,
    row_chart,
    shorten_to_width,
    width_of,
)

few = settings(max_examples=20, deadline=None)
values = st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=1)


def drawn(figure, tag):
    return fromstring(figure.svg).findall(f".//{{*}}{tag}")


def ticks_and_dots(figure):
    """The place of each tick by its value, and the place of each dot."""
    texts = {text.text.replace("\N{MINUS SIGN}", "-"): text for text in drawn(figure, "text")}
    numbers = filter(re.compile(r"-?\d.*").fullmatch, texts)
    ticks = {float(each.replace(",", "")): float(texts[each].get("x")) for each in numbers}
    dots = [use for use in drawn(figure, "use") if charts.MUTED in use.get("style")]
    return ticks, [float(dot.get("x")) for dot in dots]


@few
@given(values)
def test_a_scale_covers_its_values_with_few_ticks(numbers):
    ticks, dots = ticks_and_dots(row_chart("name", "Score", [Row("a", n, "") for n in numbers]))
    assert 2 <= len(ticks) <= 7
    assert len(dots) == len(numbers)
    assert all(min(ticks.values()) - 0.1 <= dot <= max(ticks.values()) + 0.1 for dot in dots)


def test_a_dot_lies_where_the_axis_says():
    figure = row_chart("name", "Score", [Row("a", 30, "", [20, 60]), Row("b", 45, "")])
    tick, dots = ticks_and_dots(figure)
    assert dots == pytest.approx([tick[30], (tick[40] + tick[50]) / 2], abs=0.1)


def test_a_matrix_has_true_classes_down_and_shades_by_row():
    figure = matrix_chart("name", "Title", ["a", "b"], np.array([[0, 3], [10, 30]]))
    cells = {cell[0].text: cell for cell in drawn(figure, "path") if len(cell)}
    assert list(cells) == ["a as b: 3 (100%)", "b as a: 10 (25%)", "b as b: 30 (75%)"]
    x, y = ([float(cell.get("d").split()[at]) for cell in cells.values()] for at in (1, 2))
    styles = [cell.get("style") + "; opacity: 1" for cell in cells.values()]
    shade = [float(re.search(r"opacity: ([\d.]+)", style)[1]) for style in styles]
    assert x[1] < x[0] == x[2]
    assert y[0] < y[1] == y[2]
    assert shade[1] < shade[2] < shade[0]


def test_a_matrix_with_one_filled_cell_has_its_tooltip():
    figure = matrix_chart("name", "Title", ["a", "b"], np.array([[0, 3], [0, 0]]))
    assert [tip.text for tip in drawn(figure, "title")] == ["a as b: 3 (100%)"]
    assert not drawn(figure, "defs/{*}path/{*}title")


def test_a_figure_is_drawn_once_and_the_same_whatever_the_users_style(tmp_path, monkeypatch):
    def chart(value):
        return line_chart("name", "Title", ("x", "y"), [Line("_a", range(2), [0, value])]).svg

    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "first"))
    first = chart(1)
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "second"))
    with matplotlib.rc_context({"axes.grid": True, "figure.facecolor": "red"}):
        assert chart(1) == first
        assert matplotlib.rcParams["axes.grid"]
    monkeypatch.setattr(charts, "_render", lambda *_: "drawn again")
    assert [chart(1), chart(2)] == [first, "drawn again"]


def test_a_figure_needs_no_writable_home(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "file"))
    assert "a" in [text.text for text in drawn(row_chart("name", "", [Row("a", 1, "")]), "text")]


@few
@given(st.text(st.characters() | st.sampled_from("<>&\"'$\0\x1b\uffff")))
def test_any_label_stays_text_in_a_well_formed_file(label):
    for figure in (
        row_chart("name", label, [Row(label, 1, label)], (0, label)),
        line_chart("name", label, (label, label), [Line(label, [0], [1])], categories=[label]),
        matrix_chart("name", label, [label, "<script/>"], np.eye(2, dtype=int)),
    ):
        tags = {element.tag.partition("}")[2] for element in drawn(figure, "*")}
        assert tags <= {"g", "defs", "style", "clipPath", "rect", "use", "path", "text", "title"}


def test_long_names_are_cut_to_fit_and_keep_their_ends():
    for stem in "spectral_roll_off" * 5, "怒" * 40:
        first, second = (shorten_to_width(f"{stem}_{number}", 150) for number in (1, 2))
        assert first != second
        assert 100 < width_of(first) <= 150
