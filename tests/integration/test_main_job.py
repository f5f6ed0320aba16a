"""The paper's recipe on real media files, through a Prefect server and Dask workers."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.store.artifacts import Store
from paretofuse.testing.synthetic import EMOTIONS
from tests.support import cli, clip_experiment, edit_table, write
from tests.unit.model.test_predicting import assert_same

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


def predictions(out):
    return Path(out, "predictions.csv").read_text()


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


def test_a_batch_on_a_cluster_goes_on_without_a_bad_clip(result, clips, scheduler, tmp_path):
    folder = f"{result.out}/model"
    corpus, out = shutil.copytree(clips, tmp_path / "corpus"), tmp_path / "out.csv"
    expected = load_model(folder).predict(corpus / "manifest.csv")
    write(corpus / "video/s1-angry-1.mp4", "half an upload")
    options = ["--scheduler", scheduler, "--store", tmp_path / "store", "--max-bad", 0.05]
    ran = cli("predict", folder, corpus / "manifest.csv", "--out", out, *options)
    assert ran.returncode == 0, ran.stderr
    assert "s1-angry-1.mp4: it cannot be decoded" in ran.stderr
    table = pd.read_csv(out)
    assert table["predicted"].isna().tolist() == [True] + [False] * 47
    assert_same(table[1:], expected[1:], atol=1e-5)
    assert list((tmp_path / "store").glob("records/*/*/*.json"))  # the clip cache
