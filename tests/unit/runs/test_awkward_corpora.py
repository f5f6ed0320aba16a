"""Missing modalities, rare classes and users' text, on feature tables."""

import html
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.model.predictor import MissingModalityWarning
from tests.support import edit_table, say, table_experiment, write


def test_the_baseline_is_logistic_regression_and_the_product_rule(tmp_path, inline):
    result = inline(table_experiment(tmp_path))
    manifest = pd.read_csv(tmp_path / "manifest.csv")
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced"))
    options = {"groups": manifest.speaker, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    left, right = (
        cross_val_predict(model, pd.read_csv(tmp_path / f, index_col=0), manifest.label, **options)
        for f in ("left.csv", "right.csv")
    )
    expected = left * right / (left * right).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.predictions.filter(like="p_"), expected, atol=1e-3)

    tables = load_model(f"{result.out}/model").predict(
        [tmp_path / "right.csv", tmp_path / "left.csv"]
    )
    assert (tables.predicted == manifest.label).mean() > 0.9
    assert tables.id[7] == "0007"


def test_predict_labels_every_row_of_several_tables_and_writes_over_none(tmp_path, inline):
    folder = f"{inline(table_experiment(tmp_path)).out}/model"
    left, right = (pd.read_csv(tmp_path / f"{side}.csv", dtype=str) for side in ("left", "right"))
    parts = {"monday": left[:3], "tuesday": left[3:5], "other": right[1:7]}
    paths = [write(tmp_path / f"{n}.csv", rows.to_csv(index=False)) for n, rows in parts.items()]
    with pytest.warns(MissingModalityWarning):
        used = load_model(folder).predict(paths)["modalities_used"]
    assert used.tolist() == ["left", *["left+right"] * 4, "right", "right"]

    before = (tmp_path / "left.csv").read_text()
    with pytest.raises(InputError, match="holds other data"):
        say("predict", folder, tmp_path / "manifest.csv", "--out", tmp_path / "left.csv")
    assert (tmp_path / "left.csv").read_text() == before
    edit_table(paths[0], lambda rows: rows.drop(columns="left_2"))
    with pytest.raises(InputError, match=r"monday\.csv: it has no column left_2"):
        load_model(folder).predict(paths)


@pytest.mark.parametrize("rule", ["product", "svm"])
def test_a_missing_modality_is_left_to_the_other_members_and_reported(tmp_path, inline, rule):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "left.csv", lambda rows: rows.drop(index=[1, 30, 31]))
    edit_table(tmp_path / "right.csv", lambda rows: rows.drop(index=[31]))
    result = inline(experiment, overrides={"fusion.rule": rule})
    table = result.predictions.set_index("id")
    assert len(table) == 96
    assert table.predicted["0001"] in ("b", "d")  # the right table still tells its bit
    assert table.predicted["0031"] == ""
    assert result.accuracy == (table.predicted == table.truth).mean()
    assert result.summary["absent"] == {"left": ["0001", "0030", "0031"], "right": ["0031"]}
    assert "No left for 0001, 0030, 0031" in Path(result.out, "report.html").read_text()


def test_a_class_missing_from_training_keeps_its_column(tmp_path, inline):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=["aa", "aa", *t.label[2:]]))
    result = inline(experiment, overrides={"recipe": "paper"})
    assert not result.predictions.query("group == 's0'").p_aa.any()
    assert result.accuracy > 0.7
    assert "Only one group has aa" in " ".join(result.notices)


def test_users_text_stays_text_in_the_page_and_the_spreadsheet(tmp_path, inline):
    experiment = table_experiment(tmp_path)
    labels = {"a": "<script>alert(1)</script>", "b": "=1+1", "c": "-1", "d": "[red]$x^$"}
    edit_table(tmp_path / "manifest.csv", lambda t: t.replace(labels))
    result = inline(experiment, overrides={"name": "{a} <b>"})
    page = Path(result.out, "report.html").read_text()
    assert html.escape(labels["a"]) in page
    assert "<script>" not in page
    assert "<b>" not in page
    written = pd.read_csv(Path(result.out, "predictions.csv"), dtype=str)
    assert set(written.truth) == set(labels.values()) - {"=1+1"} | {"'=1+1"}
    assert labels["d"] in say("check", experiment)


def test_unasked_a_run_never_writes_over_other_files(tmp_path, inline, monkeypatch):
    experiment, store = table_experiment(tmp_path / "data"), tmp_path / "store"
    monkeypatch.chdir(tmp_path)
    outs = [inline(experiment, store, out=None, overrides={"name": n}).out for n in "aba"]
    assert [Path(out).name for out in outs] == ["out", "out-b", "out"]
    mine = write(tmp_path / "out-c/summary.json", "mine")
    assert Path(inline(experiment, store, out=None, overrides={"name": "c"}).out).name == "out-c-2"
    assert mine.read_text() == "mine"
