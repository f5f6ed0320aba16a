"""The paper's recipe on real media files, through a Prefect server and Dask workers."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from paretofuse import load_model
from paretofuse.corpus.synthetic import EMOTIONS, write_corpus
from paretofuse.errors import InputError
from paretofuse.model.predictor import MissingModalityWarning
from paretofuse.store.artifacts import Store
from tests.support import cli, clip_experiment, edit_table, write

PROBABILITIES = [f"p_{emotion}" for emotion in EMOTIONS]


@pytest.fixture(scope="module")
def study(tmp_path_factory, clips):
    return clip_experiment(tmp_path_factory.mktemp("study"), clips)


@pytest.fixture(scope="module")
def result(study, launch):
    return launch(study, study.parent / "store")


@pytest.fixture
def copy(study, result, tmp_path):
    """The experiment with its corpus and its filled store, moved elsewhere."""
    return shutil.copytree(study.parent, tmp_path / "moved") / study.name


@pytest.fixture(scope="module")
def new_clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    write_corpus(str(folder), speakers=2, takes=3, seed=1)
    return folder


def predictions(out):
    return Path(out, "predictions.csv").read_text()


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


def test_a_second_run_computes_nothing_even_after_a_move(copy, result, launch):
    again = launch(copy, copy.parent / "store", scheduler="unused://")  # no cluster is needed
    work = again.work
    assert (work.stages_computed, work.stages_cached, work.clips_extracted) == (0, 95, 0)
    assert predictions(again.out) == predictions(result.out)


def test_one_worker_gives_what_two_gave(study, result, tmp_path):
    out, store = tmp_path / "out", tmp_path / "store"
    ran = cli("run", study, "--workers", 1, "--store", store, "--out", out, PYTHONHASHSEED=7)
    assert ran.returncode == 0, ran.stderr
    assert "95 stages computed" in ran.stdout
    assert predictions(out) == predictions(result.out)
    arrays = "model/arrays.safetensors"
    assert (out / arrays).read_bytes() == Path(result.out, arrays).read_bytes()


def test_ten_more_clips_are_ten_extractions_and_a_new_label_none(copy, new_clips, launch):
    corpus, store = copy.parent / "corpus", copy.parent / "store"
    shutil.copytree(new_clips, corpus / "more")
    more = pd.read_csv(new_clips / "manifest.csv")[:10].assign(speaker="s9")
    more[["id", "file", "markers"]] = "more/" + more[["id", "file", "markers"]]
    edit_table(corpus / "manifest.csv", lambda rows: pd.concat([rows, more]))
    assert launch(copy, store, overrides={"recipe": "baseline"}).work.clips_extracted == 10
    edit_table(corpus / "manifest.csv", lambda rows: rows.replace({"sad": "calm"}))
    work = launch(copy, store, overrides={"recipe": "baseline"}).work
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
def test_classes_can_be_merged_and_dropped_with_no_new_extraction(copy, launch, mapping, sizes):
    result = launch(copy, copy.parent / "store", overrides=mapping | {"recipe": "baseline"})
    assert result.work.clips_extracted == 0
    assert result.predictions.truth.value_counts().to_dict() == sizes
    assert load_model(f"{result.out}/model").classes == list(sizes)
    assert ("leaves out 12 samples" in " ".join(result.notices)) == ("corpus.drop" in mapping)


def test_a_damaged_store_is_mended_by_the_next_run(copy, result, launch):
    store = copy.parent / "store"
    records = [json.loads(path.read_text()) for path in store.glob("records/**/*.json")]
    for step in "Bundle the model", "Extract markers", "Reduce markers", "Train ensemble":
        for record in (each for each in records if each.get("step") == step):
            digest = record["blobs"]["arrays.safetensors"]
            write(store / "blobs" / digest[:2] / digest, b"damaged")
    again = launch(copy, store)
    assert again.work.clips_extracted == 48
    assert again.summary["versions"] == result.summary["versions"]
    assert Path(again.out, "model/model.json").read_text() == (
        Path(result.out, "model/model.json").read_text()
    )


def test_lineage_leads_from_the_model_to_the_clips_and_carries_the_licence(study, result):
    store = Store(str(study.parent / "store"))
    model = store.record(result.plan.outputs.model)
    audio = store.record(model["inputs"]["datasets"]["audio"])
    shard = store.record(audio["inputs"]["shards"][0])
    assert shard["settings"]["arguments"]["feature_set"] == "IS09"
    assert "opensmile" in shard["versions"]
    assert model["flow_run"] == shard["flow_run"]
    assert "audEERING" in load_model(f"{result.out}/model").card["licences"][0]
    assert store.record(model["inputs"]["members"]["frames-cnn"])["licences"] == []


def test_the_store_holds_only_json_and_safetensors(study, result):
    blobs = [path.read_bytes() for path in (study.parent / "store").glob("blobs/*/*")]
    assert len(blobs) > 92
    for data in blobs:
        is_json = data[:2] in (b'{"', b"[{")
        json.loads(data if is_json else data[8 : 8 + struct.unpack("<Q", data[:8])[0]])


def test_check_shows_what_is_cached_and_computes_nothing(copy):
    store = copy.parent / "store"
    for _ in range(2):
        shown = cli("check", copy, "--store", store, "--set", "fusion.rule=vote").stdout
        assert "48 samples, 4 groups, 4 outer folds" in shown
        assert "75 cached, 10 to compute" in shown


def test_predict_labels_new_speakers_from_the_model_folder_alone(result, new_clips, tmp_path):
    model, home = shutil.copytree(f"{result.out}/model", tmp_path / "model"), tmp_path / "home"
    manifest = new_clips / "manifest.csv"
    ran = cli("predict", model, manifest, "--out", tmp_path / "new.csv", PARETOFUSE_HOME=home)
    assert (ran.returncode, ran.stderr) == (0, "")
    table = pd.read_csv(tmp_path / "new.csv")
    assert list(table.columns) == ["id", "predicted", *PROBABILITIES, "modalities_used"]
    assert set(table["modalities_used"]) == {"audio+frames+markers"}
    assert (table["predicted"] == pd.read_csv(manifest)["emotion"]).mean() > 0.6
    assert [path.name for path in home.iterdir()] == ["written"]  # no store, and no server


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


def test_faults_deep_in_files_are_all_named_before_any_training(copy, launch):
    corpus, store = copy.parent / "corpus", copy.parent / "store"
    for name in "s1-sad-1", "s4-calm-3":
        edit_table(corpus / f"markers/{name}.csv", lambda rows: rows.assign(x_3="lost"))
    before = set(store.glob("records/*/*.json"))
    with pytest.raises(InputError, match=r"(?s)2 problems.*s1-sad-1\.csv: line 2.*s4-calm-3\.csv"):
        launch(copy, store)
    added = [json.loads(path.read_text()) for path in set(store.glob("records/*/*.json")) - before]
    assert not [record for record in added if record.get("fold")]


def test_corpus_store_and_model_can_all_live_on_s3(study, result, launch, s3, bucket, new_clips):
    s3.put(str(study.parent / "corpus"), f"{bucket}/corpus", recursive=True)
    s3.put(str(study), f"{bucket}/experiment.toml")
    remote = [f"{bucket}/experiment.toml", f"{bucket}/store"]
    assert launch(*remote, out=f"{bucket}/out").work.clips_extracted == 48
    assert s3.cat(f"{bucket}/out/predictions.csv").decode() == predictions(result.out)
    assert launch(*remote).work.stages_computed == 0
    assert len(load_model(f"{bucket}/out/model").predict(new_clips / "manifest.csv")) == 24


def test_wrong_credentials_end_the_run_and_are_not_repeated(study, bucket):
    ran = cli("run", study, "--store", bucket, AWS_SECRET_ACCESS_KEY="wrong-secret-1234")
    assert ran.returncode == 1
    assert "credentials" in ran.stderr
    assert "wrong-secret-1234" not in ran.stderr
    assert "Traceback" not in ran.stderr
