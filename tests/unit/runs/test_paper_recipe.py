"""The paper's recipe on real media files, from the corpus to predictions for new clips."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.model.predictor import MissingModalityWarning
from paretofuse.testing.synthetic import EMOTIONS
from tests.support import clip_experiment, edit_table, say, write

PROBABILITIES = [f"p_{emotion}" for emotion in EMOTIONS]


@pytest.fixture(scope="module")
def study(tmp_path_factory, clips):
    return clip_experiment(tmp_path_factory.mktemp("study"), clips)


@pytest.fixture(scope="module")
def result(study, inline):
    return inline(study, study.parent / "store")


@pytest.fixture
def copy(study, result, tmp_path):
    """The experiment with its corpus and its filled store, moved elsewhere."""
    return shutil.copytree(study.parent, tmp_path / "moved") / study.name


def test_a_run_writes_each_sample_once_and_scores_what_it_wrote(result):
    table = pd.read_csv(Path(result.out, "predictions.csv"))
    summary = json.loads(Path(result.out, "summary.json").read_text())
    assert list(table.columns) == ["id", "group", "fold", "truth", "predicted", *PROBABILITIES]
    assert len(table) == table["id"].nunique() == summary["clips_extracted"] == 48
    assert table.groupby("fold")["group"].nunique().tolist() == [1, 1, 1, 1]
    assert table[PROBABILITIES].idxmax(axis=1).tolist() == ("p_" + table["predicted"]).tolist()
    assert summary["uar"] == pytest.approx(balanced_accuracy_score(table.truth, table.predicted))
    assert summary["accuracy"] == pytest.approx((table.truth == table.predicted).mean())
    assert 0 < summary["features_used"] <= summary["features_total"] == 8
    assert (summary["stages_computed"], summary["stages_cached"]) == (95, 0)


def test_fusion_beats_every_single_modality(result):
    uar = result.scores.set_index("system")["uar"]
    assert uar.filter(like="logistic").size == 3
    assert result.uar > uar.filter(like="logistic").max() + 0.1
    assert uar["Commonest class"] == 0.25


def test_ten_more_clips_are_ten_extractions_and_a_new_label_none(copy, new_clips, inline):
    corpus, store = copy.parent / "corpus", copy.parent / "store"
    shutil.copytree(new_clips, corpus / "more")
    more = pd.read_csv(new_clips / "manifest.csv")[:10].assign(speaker="s9")
    more[["id", "file", "markers"]] = "more/" + more[["id", "file", "markers"]]
    edit_table(corpus / "manifest.csv", lambda rows: pd.concat([rows, more]))
    assert inline(copy, store, overrides={"recipe": "baseline"}).work.clips_extracted == 10
    edit_table(corpus / "manifest.csv", lambda rows: rows.replace({"sad": "calm"}))
    work = inline(copy, store, overrides={"recipe": "baseline"}).work
    assert work.clips_extracted == 0 < work.stages_computed


@pytest.mark.parametrize(
    ("mapping", "sizes"),
    [
        ({"corpus.classes": {"angry": "angry", "other": "*"}}, {"angry": 12, "other": 36}),
        (
            {"corpus.classes.aroused": ["angry", "happy"], "corpus.drop": "sad"},
            {"aroused": 24, "calm": 12},
        ),
    ],
)
def test_classes_can_be_merged_and_dropped_with_no_new_extraction(copy, inline, mapping, sizes):
    result = inline(copy, copy.parent / "store", overrides=mapping | {"recipe": "baseline"})
    assert result.work.clips_extracted == 0
    assert result.predictions.truth.value_counts().to_dict() == sizes
    assert load_model(f"{result.out}/model").classes == list(sizes)
    assert ("leaves out 12 samples" in " ".join(result.notices)) == ("corpus.drop" in mapping)


def test_a_damaged_store_is_mended_by_the_next_run(copy, result, inline):
    store = copy.parent / "store"
    records = [json.loads(path.read_text()) for path in store.glob("records/**/*.json")]
    for step in "Bundle the model", "Extract markers", "Reduce markers", "Train ensemble":
        for record in (each for each in records if each.get("step") == step):
            digest = record["blobs"]["arrays.safetensors"]
            write(store / "blobs" / digest[:2] / digest, b"damaged")
    again = inline(copy, store)
    assert again.work.clips_extracted == 48
    assert again.summary["versions"] == result.summary["versions"]
    assert Path(again.out, "model/model.json").read_text() == (
        Path(result.out, "model/model.json").read_text()
    )


def test_the_store_holds_only_json_and_safetensors(study, result):
    blobs = [path.read_bytes() for path in (study.parent / "store").glob("blobs/*/*")]
    assert len(blobs) > 92
    for data in blobs:
        is_json = data[:2] in (b'{"', b"[{")
        json.loads(data if is_json else data[8 : 8 + struct.unpack("<Q", data[:8])[0]])


def test_check_shows_what_is_cached_and_computes_nothing(copy):
    store = copy.parent / "store"
    for _ in range(2):
        shown = say("check", copy, "--store", store, "--set", "fusion.rule=vote")
        assert "48 samples, 4 groups, 4 outer folds" in shown
        assert "75 cached, 10 to compute" in shown


def test_loose_files_with_one_name_are_one_sample(result, new_clips):
    model = load_model(f"{result.out}/model")
    loose = model.predict([new_clips / "video/s1-sad-2.mp4", new_clips / "markers/s1-sad-2.csv"])
    listed = model.predict(new_clips / "manifest.csv").set_index("id")
    assert loose["id"].tolist() == ["s1-sad-2"]
    np.testing.assert_allclose(loose[PROBABILITIES], listed.loc[loose.id, PROBABILITIES], atol=1e-5)


def test_clips_without_their_markers_are_labelled_from_what_they_have(result, new_clips):
    model = load_model(f"{result.out}/model")
    with pytest.warns(MissingModalityWarning, match="No markers for s1-angry-1"):
        table = model.predict(sorted(new_clips.glob("video/*")))
    assert set(table["modalities_used"]) == {"audio+frames"}
    aroused = "angry|happy"  # what the voice can tell
    assert (table.predicted.str.contains(aroused) == table.id.str.contains(aroused)).mean() > 0.8


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,file\na,\n", "cannot label a. Give it files with audio or frames"),
        ("a.mp4", b"noise" * 99, r"a\.mp4: it cannot be decoded"),
        ("a.mp4", None, r"a\.mp4: there is no such file"),
        ("a.pdf", b"%PDF", "no use for this file"),
        ("a.csv", b"x_0,y_0,x_1,y_1\n1,2,3,4\n", "8 features are not the 48 of markers"),
    ],
    ids=["no files", "undecodable", "missing", "unknown kind", "other markers"],
)
def test_predict_names_what_it_cannot_use(result, tmp_path, name, content, message):
    if content:
        write(tmp_path / name, content)
    with pytest.raises(InputError, match=message):
        load_model(f"{result.out}/model").predict(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("arrays.safetensors", "x", r"arrays\.safetensors is missing or damaged"),
        ("model.json", "{", r"model\.json is missing or damaged"),
        ("model.json", '{"format": 99}', "newer paretofuse"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(result, tmp_path, name, content, message):
    model = shutil.copytree(f"{result.out}/model", tmp_path / "model")
    write(model / name, content)
    with pytest.raises(InputError, match=message):
        load_model(model)
