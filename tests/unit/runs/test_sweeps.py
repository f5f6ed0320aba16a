import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.testing.inline import sweep_inline
from tests.support import edit_table, table_experiment

GRID = {"use": [["left"], ["left", "right"]], "fusion.rule": ["vote", "product", "svm"]}
ADAPTIVE = {
    "strategy": "optuna",
    "trials": 14,
    "batch": 5,
    "use": [["left"], ["right"], ["left", "right"]],
    "learners.logistic.c": {"low": 1e-3, "high": 10, "log": True},
}
NETWORK = {"members.m": {"inputs": ["left", "right"], "learner": "mlp", "epochs": 30}}


@pytest.fixture
def run_sweep(inline, tmp_path):
    """Sweeps of one experiment, on one store."""
    experiment = table_experiment(tmp_path, width=20)

    def run_sweep(table, **overrides):
        changes = overrides | {"sweep": table}
        return inline(experiment, tmp_path / "store", by=sweep_inline, overrides=changes)

    return run_sweep


def shuffle_labels(folder, rows=slice(None)):
    def shuffle(table):
        labels = table.label.to_numpy(copy=True)
        labels[rows] = np.random.default_rng(0).permutation(labels[rows])
        return table.assign(label=labels)

    edit_table(folder / "manifest.csv", shuffle)


def test_a_grid_writes_a_row_a_cell_and_the_winners_model(run_sweep, inline, tmp_path):
    result = run_sweep(GRID)
    table = pd.read_csv(Path(result.out, "sweep.csv"))
    assert list(table.columns[:5]) == ["use", "fusion.rule", "inner_uar", "uar", "accuracy"]
    assert table["use"].tolist() == ["left"] * 3 + ["left+right"] * 3
    assert table["folds_chosen"].sum() == 4
    best = table.loc[table["inner_uar"].idxmax()]
    assert result.winner == {"use": ["left", "right"], "fusion.rule": best["fusion.rule"]}
    page = Path(result.out, "report.html").read_text()
    assert all(title in page for title in ("Leaderboard", "key&#39;s effect", "with hindsight"))
    assert all(text in result._repr_html_() for text in ("had never seen", "Inner UAR %"))

    alone = inline(tmp_path / "experiment.toml", overrides=result.winner)
    assert alone.uar == pytest.approx(best["uar"])
    models = [load_model(f"{each.out}/model") for each in (result, alone)]
    assert models[0].card["files"] == models[1].card["files"]
    assert models[0].card["winner"] == result.winner


def test_a_rerun_computes_nothing_and_a_new_value_only_its_own_cells(run_sweep):
    first, again = run_sweep(GRID), run_sweep(GRID)
    assert (again.work.stages_computed, again.work.stages_cached) == (0, first.work.stages_computed)
    wider = run_sweep(GRID | {"fusion.rule": [*GRID["fusion.rule"], "average"]})
    before = {cell.key for cell in first.by_cell_group[0].cells}
    assert len({cell.key for cell in wider.by_cell_group[0].cells} - before) == 2
    two_cells_and_the_choice, at_most_new_winners = 3, 4 + 1 + 1 + 1 + 1 + 1
    assert 0 <= wider.work.stages_computed - two_cells_and_the_choice <= at_most_new_winners


def test_the_headline_is_each_folds_own_choice_and_not_the_best_outer_cell(
    run_sweep, inline, tmp_path
):
    shuffle_labels(tmp_path)
    result = run_sweep({"seed": {"low": 0, "high": 29}}, **NETWORK)
    assert result.hindsight["uar"] == result.cells["uar"].max() > result.uar + 0.03
    assert abs(result.uar - 0.25) < 2.5 * np.sqrt(0.25 * 0.75 / 96)
    assert len({choice["seed"] for choice in result.choices.values()}) > 1
    overrides = NETWORK | result.choices["fold 2"]
    plain = inline(tmp_path / "experiment.toml", tmp_path / "store", overrides=overrides)
    own_rows = [each.predictions.query("fold == '2'") for each in (result, plain)]
    pd.testing.assert_frame_equal(*own_rows)


@pytest.mark.parametrize("split", [{}, {"corpus.split": "part"}])
def test_a_trained_fusers_inner_score_is_cross_fitted(run_sweep, tmp_path, split):
    shuffle_labels(tmp_path)
    parts = {"s0": "train", "s1": "dev", "s2": "dev", "s3": "test"}
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(part=t.speaker.map(parts)))
    memorising = run_sweep({"fusion": [{"rule": "svm", "c": 1e6}]}, **split)
    assert memorising.cells["inner_uar"].item() < 0.45


def test_an_adaptive_sweep_runs_a_study_for_each_fold_that_never_sees_its_test_speaker(
    run_sweep, tmp_path
):
    def tried(result, fold):
        return result.cells[result.cells.fold == fold].iloc[:, :3].to_numpy().tolist()

    before = run_sweep(ADAPTIVE)
    assert before.cells.fold.value_counts().to_dict() == dict.fromkeys([*"1234", "final model"], 14)
    assert before.winner["use"] == ["left", "right"]
    assert before.hindsight is None
    assert run_sweep(ADAPTIVE).work.stages_computed == 0

    shuffle_labels(tmp_path, rows=slice(24))
    after = run_sweep(ADAPTIVE)
    assert tried(after, "1") == tried(before, "1")
    assert after.choices["fold 1"] == before.choices["fold 1"]
    assert [cell[:2] for cell in tried(after, "2")] != [cell[:2] for cell in tried(before, "2")]


def test_a_failed_cell_is_reported_and_does_not_stop_the_others(run_sweep):
    result = run_sweep({"members.m.rate": [1e30, 0.01, 0.02]}, **NETWORK)
    table = pd.read_csv(Path(result.out, "sweep.csv"))
    assert table["uar"].isna().tolist() == [True, False, False]
    assert "m: the learner's output is not a number" in table["error"][0]
    assert "1 of 3 cells failed" in result.notices[0]
    assert result.uar > 0.45  # chance is 0.25, and each sound cell scores about 0.6
    with pytest.raises(InputError, match="not a number"):
        run_sweep({"members.m.rate": [1e30, 1e31]}, **NETWORK)


def test_cells_with_other_labels_do_not_compete_with_each_other(run_sweep):
    easy = {"ab": ["a", "b"], "cd": "*"}
    result = run_sweep({"corpus.classes": [{}, easy], "use": [["left"], ["right"]]})
    four_classes, two_classes = json.loads(Path(result.out, "summary.json").read_text())["problems"]
    assert result.uar == four_classes["uar"] < 0.65 < 0.85 < two_classes["uar"]
    assert two_classes["winner"] == {"corpus.classes": easy, "use": ["left"]}
    assert result.bundle.classes == [*"abcd"]


def test_the_papers_grid_gets_a_figure_for_each_set_of_inputs(run_sweep):
    algorithms = ["spea", "nsga2", "vega", "selfcomoga"]
    grid = GRID | {"search.algorithm": algorithms, "learners.pareto-ensemble.min_score": [0, 0.5]}
    result = run_sweep(grid, recipe="paper", **{"evaluation.outer_folds": 2})
    assert result.cells["uar"].notna().sum() == 48
    page = Path(result.out, "report.html").read_text()
    assert "<h3>Outer accuracy with left<" in page
    assert 'aria-label="left+right, svm rule"' in page
