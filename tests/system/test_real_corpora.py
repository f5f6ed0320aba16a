"""Real recordings, against figures that were measured with openSMILE and scikit-learn alone."""

from pathlib import Path

import pytest

from paretofuse import load_model, sweep
from paretofuse.api.launch import make_request
from paretofuse.fusion.catalog import RULES
from paretofuse.pipeline.sweep import Sweep
from tests.support import planned_run

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL_BUDGET = {
    "modalities.frames.size": 24,
    "search": {"population": 30, "generations": 8},
    "learners.pareto-ensemble": {"hidden": [2, 17], "epochs": [10, 137]},
    "learners.cnn": {"epochs": 3, "generations": 2},
}


def on(corpus):
    return {"corpus.manifest": corpus / "manifest.csv"}


def test_the_paper_recipe_on_javanese_video(corpora, launch):
    overrides = on(corpora / "javanese-av") | SMALL_BUDGET
    result = launch(EXAMPLES / "javanese-paper.toml", overrides=overrides)
    uar = result.scores.set_index("system")["uar"]
    assert uar["audio alone (logistic regression)"] == pytest.approx(0.504, abs=0.03)
    assert uar["markers alone (logistic regression)"] == pytest.approx(0.442, abs=0.03)
    assert result.uar > 0.35  # chance is 1/6, and the budget here is a seventh of the default
    clip = [
        corpora / "javanese-av" / f for f in ("video/01-01-01_01.mp4", "markers/01-01-01_01.csv")
    ]
    used = load_model(f"{result.out}/model").predict(clip)["modalities_used"]
    assert used.tolist() == ["audio+frames+markers"]


def test_the_example_grid_has_the_papers_cells(corpora):
    request = make_request(EXAMPLES / "javanese-grid.toml", overrides=on(corpora / "javanese-av"))

    def without_the_audit(request, resolver, auditor):  # the test above audits these clips
        return Sweep(request.document(), request.base_url, resolver.resolve)

    assert len(set(planned_run(request, without_the_audit).plan.output_keys)) == 144


def test_the_baseline_on_emodb(corpora, launch):
    result = launch(EXAMPLES / "emodb-baseline.toml", overrides=on(corpora / "emodb"))
    assert result.uar == pytest.approx(0.777, abs=0.01)
    assert result.predictions.group[0] == "03"


def beside(corpora, folder, **tables):
    paths = {f"modalities.{name}.path": corpora / folder / file for name, file in tables.items()}
    return on(corpora / folder) | paths


def test_every_rule_on_six_views_of_digits(corpora, launch):
    views = {view: f"{view}.csv" for view in ("fac", "fou", "kar", "mor", "pix", "zer")}
    overrides = beside(corpora, "mfeat", **views)
    cells = launch(EXAMPLES / "mfeat-rules.toml", by=sweep, overrides=overrides).cells
    accuracy = cells.set_index("fusion.rule")["accuracy"]
    assert sorted([*accuracy.index, "weighted"]) == RULES.names()
    assert accuracy.min(skipna=False) >= 0.94
    assert accuracy["product"] >= 0.982


def test_both_sequence_learners_on_japanese_vowels(corpora, launch):
    overrides = beside(corpora, "japanese-vowels", lpc="frames.csv")
    cells = launch(EXAMPLES / "vowels-sequences.toml", by=sweep, overrides=overrides).cells
    assert (cells["accuracy"] >= 0.95).tolist() == [True, True]


def test_eeg_with_ecg_on_real_recordings(corpora, launch):
    folder = corpora / "eeg-arithmetic"
    result = launch(
        EXAMPLES / "eeg-ecg.toml", overrides={"corpus.manifest": folder / "manifest.csv"}
    )
    assert result.uar == pytest.approx(0.69, abs=0.04)
    labelled = load_model(f"{result.out}/model").predict(folder / "Subject00_1.edf")
    assert labelled.modalities_used.tolist() == ["ecg+eeg"]
