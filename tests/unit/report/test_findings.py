"""What a report says, against what was planted in the corpus and against other runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from paretofuse.report.methods import methods
from paretofuse.report.outline import stated_licence
from paretofuse.report.score_sections import verdicts
from tests.support import edit_table, table_experiment


def table(result, name):
    path = Path(result.out, "tables", f"{name}.csv")
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)


def test_fusion_is_compared_with_the_same_recipe_on_one_modality(auto, study, inline):
    alone = inline(*study, overrides={"recipe": "auto", "use": ["left"]})
    lead = table(auto, "differences").set_index("against").loc["left alone (its members, fused)"]
    assert lead["difference"] == pytest.approx(auto.uar - alone.uar)
    assert 0 < lead["low"] < lead["difference"] < lead["high"]
    assert verdicts(auto)[0].startswith("Fusion helped")
    assert "fusion help" not in Path(alone.out, "report.html").read_text().lower()


def test_a_modality_of_noise_gets_no_weight_and_no_credit(tmp_path, inline, rng):
    experiment = table_experiment(tmp_path)
    noise = {f"right_{n}": rng.normal(size=96) for n in range(6)}
    edit_table(tmp_path / "right.csv", lambda rows: rows.assign(**noise))
    edit_table(tmp_path / "manifest.csv", lambda rows: rows.replace({"b": "a", "d": "c"}))
    result = inline(experiment, overrides={"fusion.rule": "weighted"})
    assert verdicts(result)[0].startswith("These data cannot tell whether fusion helped")
    weights = table(result, "weights").set_index("member")
    assert weights.shape == (2, 5)
    np.testing.assert_allclose(weights.sum(), 1)
    assert (weights.loc["left"] > 0.7).all()


def test_the_tables_hold_the_raw_numbers_of_the_predictions(auto):
    rows = auto.predictions
    counts = table(auto, "confusion-matrix")
    np.testing.assert_array_equal(counts.iloc[:, 1:], confusion_matrix(rows.truth, rows.predicted))
    assert "'=1+1" in set(counts["truth"])
    by_group = {g: balanced_accuracy_score(r.truth, r.predicted) for g, r in rows.groupby("group")}
    written = table(auto, "scores-by-group").set_index("group")["uar"]
    assert written.to_dict() == pytest.approx(by_group, abs=1e-12)


def test_the_wrong_labels_head_the_worst_errors(auto):
    assert set(table(auto, "worst-errors")["id"][:2]) == {"0000", "0040"}


def test_the_informative_features_are_chosen_in_every_fold(study, inline):
    result = inline(*study, overrides={"recipe": "compact", "search.max_share": 0.34})
    chosen = table(result, "chosen-selection-left")
    assert chosen.to_numpy().tolist() == [["left_0", True, 4], ["left_1", True, 4]]
    assert "is high: 1.00 by Nogueira" in Path(result.out, "report.html").read_text()
    history = table(result, "convergence").groupby(["search", "fold"])["hypervolume"]
    assert history.size().tolist() == [4] * 10
    assert history.is_monotonic_increasing.all()
    assert "NSGA-II with a population of 16 for 4 generations" in methods(result)


def test_a_cached_run_shows_the_times_of_the_run_that_computed(auto, study, inline):
    again = inline(*study, overrides={"recipe": "auto", "name": auto.name})
    first, second = (table(each, "times").set_index("step") for each in (auto, again))
    assert first.loc["Train left-kernel", "seconds_now"] > 0 == second["seconds_now"].sum()
    assert (second["cached"] == second["stages"]).all()
    spent = first["seconds_now"] + first["seconds_earlier"]
    assert second["seconds_earlier"].to_dict() == pytest.approx(spent.to_dict())
    for name in "predictions.csv", "model/README.md", "figures/scores.svg":
        assert Path(again.out, name).read_bytes() == Path(auto.out, name).read_bytes()


def test_the_card_says_how_the_model_was_made_and_names_nobody(auto, study):
    card = Path(auto.out, "model/README.md").read_text()
    assert "96 samples from 4 speakers into 4 classes" in card
    assert "leave-one-speaker-out" in card
    assert f"scikit-learn {auto.work.versions['scikit-learn']}" in card
    assert r"\<script\>alert(1)\</script\>" in card
    assert "who-" not in card
    assert str(study[0].parent) not in card


def test_opensmile_is_not_called_free_though_its_package_says_so():
    assert stated_licence("paretofuse") == "MIT"
    assert stated_licence("opensmile") == "see its licence file"
