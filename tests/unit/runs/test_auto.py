"""The default recipe and `compact`, and what a user can do with their models."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError
from tests.support import clip_experiment, edit_table, say, table_experiment, write
from tests.unit.runs.test_honesty import fitted_for

AUTO = {"recipe": "auto"}
COMPACT = {
    "recipe": "compact",
    "search.population": 8,
    "search.generations": 2,
    "search.max_share": 0.25,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Four speakers to train on, and three more in `abroad`."""
    folder = tmp_path_factory.mktemp("study")
    experiment = table_experiment(folder, speakers=7, per_speaker=40, width=16)
    write(experiment, experiment.read_text().replace('recipe = "baseline"\n', ""))
    shutil.copytree(folder, folder / "abroad")
    for table in "manifest.csv", "left.csv", "right.csv":
        edit_table(folder / table, lambda rows: rows[:160])
        edit_table(folder / "abroad" / table, lambda rows: rows[160:])
    return experiment


@pytest.fixture(scope="module")
def result(study, inline):
    return inline(study, study.parent / "store")


@pytest.fixture
def copy(study, result, tmp_path):
    return shutil.copytree(study.parent, tmp_path / "copy") / study.name


def test_auto_is_the_default_and_reports_what_each_modality_is_worth(result):
    summary = result.summary
    assert summary["method"] == "auto recipe, weighted rule"
    assert result.uar > max(0.9, summary["comparisons"]["Baseline recipe"]["uar"])
    assert summary["calibration_error"] < 0.06
    assert [each["modality"] for each in summary["without"]] == ["left", "right"]
    assert all(0.4 < each["uar"] < 0.6 for each in summary["without"])  # each tells one bit
    assert "With a modality missing" in Path(result.out, "report.html").read_text()


def test_a_modality_of_noise_changes_next_to_nothing(copy, result, inline, rng):
    noise = pd.DataFrame(rng.normal(size=(160, 300)), pd.Index(result.predictions.id, name="id"))
    noise.add_prefix("n").to_csv(copy.parent / "noise.csv")
    table = {"modalities.noise": {"extractor": "table", "path": "noise.csv"}}
    noisy = inline(copy, copy.parent / "store", overrides=table)
    assert noisy.uar >= result.uar - 0.02  # three of 160 samples


def test_a_class_of_one_in_twenty_is_found(tmp_path, inline):
    experiment = table_experiment(tmp_path, speakers=5, per_speaker=400)
    edit_table(
        tmp_path / "manifest.csv",
        lambda t: t[(t.label == "a") | (t.label == "c") & (t.index % 76 == 2)],
    )
    edit_table(tmp_path / "left.csv", lambda t: t.drop(columns="left_1"))
    found = inline(experiment, overrides=AUTO)
    assert found.predictions.truth.value_counts().to_dict() == {"a": 500, "c": 27}
    assert found.summary["by_class"]["c"]["recall"] > 0.8
    assert found.predictions["p_c"].mean() == pytest.approx(27 / 527, abs=0.025)


@pytest.mark.parametrize("recipe", [AUTO, COMPACT], ids=["auto", "compact"])
def test_nothing_fitted_sees_its_test_speaker_and_shuffled_labels_score_at_chance(
    copy, inline, rng, recipe
):
    store = copy.parent / "store"
    edit_table(copy.parent / "manifest.csv", lambda t: t.assign(label=rng.permutation(t.label)))
    shuffled = inline(copy, store, overrides=recipe)
    assert abs(shuffled.uar - 0.25) < 2.5 * np.sqrt(0.25 * 0.75 / 160)
    assert shuffled.predictions.filter(like="p_").max(axis=1).mean() < 0.35
    before = fitted_for("fold 1", copy, store, **recipe)

    edit_table(
        copy.parent / "manifest.csv", lambda t: t.assign(label=[*t.label[39::-1], *t.label[40:]])
    )
    edit_table(copy.parent / "left.csv", lambda t: t.assign(left_0=[*["9"] * 40, *t.left_0[40:]]))
    assert set(inline(copy, store, overrides=recipe).predictions.query("fold == '1'").group) == {
        "s0"
    }
    assert "Fuse by weighted" in before
    assert fitted_for("fold 1", copy, store, **recipe) == before


def test_compact_keeps_its_share_and_each_point_of_its_front_can_be_deployed(copy, inline):
    compact = inline(copy, copy.parent / "store", overrides=COMPACT)
    assert (compact.summary["features_used"], compact.summary["features_total"]) == (8, 32)
    assert compact.uar > 0.9
    point = compact.summary["shares"][2]
    smaller = inline(
        copy, copy.parent / "store", overrides=COMPACT | {"search.max_share": point["max_share"]}
    )
    assert (smaller.summary["features_used"], smaller.uar) == (2, point["uar"])


def test_a_budget_of_time_drops_a_whole_modality(tmp_path, clips, inline):
    experiment, store = clip_experiment(tmp_path, clips), tmp_path / "store"
    timed = {"recipe": "baseline", "use": ["audio", "markers"], "fusion.cost": "milliseconds"}
    timed["modalities.audio.feature_set"] = "ComParE_2016"
    cheap, *_, whole = inline(experiment, store, overrides=timed).summary["budgets"]
    assert (cheap["members"], whole["members"]) == (["markers"], ["audio", "markers"])
    assert cheap["uar"] < whole["uar"]

    budget = (cheap["budget"] + whole["budget"]) / 3
    lean = inline(experiment, store, overrides=timed | {"fusion.budget": budget})
    assert lean.summary["budgets"] == [cheap]
    labelled = load_model(f"{lean.out}/model").predict(tmp_path / "corpus/markers/s1-sad-1.csv")
    assert labelled["modalities_used"].tolist() == ["markers"]
    with pytest.raises(InputError, match=r"cheapest member costs \d+\. Raise fusion\.budget"):
        inline(experiment, store, overrides=timed | {"fusion.budget": 0.01})


def test_normalising_by_speaker_is_labelled_and_needs_the_speakers_in_predict(copy, inline):
    for folder in copy.parent, copy.parent / "abroad":
        speaker = pd.read_csv(folder / "manifest.csv").speaker.str[1:].astype(int)
        edit_table(
            folder / "left.csv",
            lambda t, s=speaker: (
                t.set_index("id").astype(float).add(20 * s.values, axis=0).reset_index()
            ),
        )
    result = inline(copy, overrides={"corpus.normalise": True})
    assert result.uar > 0.9
    assert "normalised by speaker" in result.method
    model, abroad = load_model(f"{result.out}/model"), copy.parent / "abroad"
    truth = pd.read_csv(abroad / "manifest.csv").label
    assert (model.predict(abroad / "manifest.csv").predicted == truth).mean() > 0.9
    with pytest.raises(InputError, match="Give it a manifest with the column speaker"):
        model.predict([abroad / "left.csv", abroad / "right.csv"])
    edit_table(copy.parent / "manifest.csv", lambda t: t.assign(speaker=t.speaker + t.label))
    with pytest.raises(InputError, match="each group has one class"):
        inline(copy, overrides={"corpus.normalise": True})


def test_a_patient_gets_one_pooled_prediction(copy, inline):
    for folder in copy.parent, copy.parent / "abroad":
        edit_table(folder / "manifest.csv", lambda t: t.assign(speaker=t.speaker + t.label))
    result = inline(copy, overrides={"evaluation.unit": "group", "evaluation.outer_folds": 4})
    manifest = copy.parent / "abroad/manifest.csv"
    labelled = load_model(f"{result.out}/model").predict(manifest)
    assert labelled.groupby(pd.read_csv(manifest).speaker).p_a.nunique().tolist() == [1] * 12
    say("evaluate", f"{result.out}/model", manifest, "--out", copy.parent / "scored")
    assert np.sum(json.loads((copy.parent / "scored/summary.json").read_text())["confusion"]) == 12


def test_evaluate_scores_another_corpus_in_its_own_words(copy, result):
    model, manifest = f"{result.out}/model", copy.parent / "abroad/manifest.csv"
    right = (load_model(model).predict(manifest).predicted == pd.read_csv(manifest).label).mean()
    edit_table(manifest, lambda t: t.replace({"a": "anger"}).rename(columns={"label": "Emotion"}))
    words = ["--set", "corpus.label=emotion", "--set", "corpus.classes.a=anger"]
    assert f"manifest.csv {100 * right:.1f}" in say("evaluate", model, manifest, *words)
    assert "no class anger" in say("evaluate", model, manifest, *words[:2])
    with pytest.raises(InputError, match="would be lost"):
        say("evaluate", model, manifest, *words, "--out", result.out)


def test_evaluate_refuses_the_clips_that_the_model_was_trained_on(tmp_path, clips, inline):
    markers = {"recipe": "baseline", "use": ["markers"]}
    model = f"{inline(clip_experiment(tmp_path, clips), overrides=markers).out}/model"
    with pytest.raises(InputError, match=r"was trained on s1-angry-1\.csv"):
        say("evaluate", model, clips / "manifest.csv")
    edit_table(
        tmp_path / "corpus/manifest.csv", lambda rows: rows[:1].assign(id="new", speaker="s9")
    )
    resaved = tmp_path / "corpus/markers/s1-angry-1.csv"
    write(resaved, resaved.read_text().replace(",", ";"))
    with pytest.raises(InputError, match="was trained on new, which"):
        say("evaluate", model, tmp_path / "corpus/manifest.csv")


def test_compare_pairs_two_runs_by_speaker(copy, result, inline):
    half = inline(copy, copy.parent / "store", overrides={"use": ["left"]})
    said = say("compare", half.out, result.out)
    assert (
        f"UAR % {100 * half.uar:.1f} {100 * result.uar:.1f} +{100 * (result.uar - half.uar):.1f}"
        in said
    )
    assert f"Over 4 groups, {result.out} has the better UAR" in said
    assert "may be chance" in say("compare", result.out, result.out)
    edit_table(Path(half.out, "predictions.csv"), lambda rows: rows[1:])
    with pytest.raises(InputError, match="cannot be paired"):
        say("compare", half.out, result.out)


def test_evaluate_knows_its_training_rows_with_or_without_ids(copy, result, inline, tmp_path):
    with pytest.raises(InputError, match="was trained on 0000, 0001"):
        say("evaluate", f"{result.out}/model", copy.parent / "manifest.csv")

    for folder in copy.parent, copy.parent / "abroad":
        labels = pd.read_csv(folder / "manifest.csv").label
        edit_table(folder / "left.csv", lambda t, y=labels: t.drop(columns="id").assign(label=y))
    unnamed = {"corpus.manifest": "left.csv", "corpus.group": "none", "use": ["left"]}
    model = f"{inline(copy, overrides=unnamed | {'recipe': 'baseline'}).out}/model"
    assert "left.csv" in say("evaluate", model, copy.parent / "abroad/left.csv")
    edit_table(copy.parent / "left.csv", lambda rows: rows[[*rows.columns[::-1]]][50:52])
    with pytest.raises(InputError, match="was trained on 1, 2"):
        say("evaluate", model, copy.parent / "left.csv")


def test_a_class_that_dev_lacks_can_still_be_predicted(tmp_path, inline):
    def split(table):
        part = table.speaker.map({"s3": "dev", "s4": "test"}).fillna("train")
        return table.assign(part=part)[(part != "dev") | (table.label != "d")]

    experiment = table_experiment(tmp_path, speakers=5)
    edit_table(tmp_path / "manifest.csv", split)
    result = inline(experiment, overrides={"recipe": "auto", "corpus.split": "part"})
    assert result.confusion.loc["d", "d"] >= 5
    assert "dev has no d, so choices use folds of train instead." in result.notices
