"""Names, versions and aliases, through the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError, StorageError
from tests.support import edit_table, say, table_experiment, write

NAME = "Ärger [bold]@lab/1"


@pytest.fixture(scope="module")
def lab(tmp_path_factory, inline):
    """Two versions trained on four speakers, the second of them poor; and two frozen speakers."""
    folder = tmp_path_factory.mktemp("lab")
    experiment = table_experiment(folder, speakers=6)
    shutil.copytree(folder, folder / "frozen")
    for table in "manifest.csv", "left.csv", "right.csv":
        edit_table(folder / table, lambda rows: rows[:96])
        edit_table(folder / "frozen" / table, lambda rows: rows[96:])
    for overrides in {}, {"modalities.left.columns": ["left_5"]}:
        inline(experiment, folder / "store", overrides=overrides | {"name": NAME})
    return folder


@pytest.fixture
def store(lab, tmp_path, monkeypatch):
    store = shutil.copytree(lab / "store", tmp_path / "store")
    monkeypatch.setenv("PARETOFUSE_STORE", str(store))
    return store


@pytest.fixture
def rerun(lab, store, inline):
    def rerun(promote_on=lab / "frozen/manifest.csv", **overrides):
        overrides["name"] = NAME
        return inline(lab / "experiment.toml", store, overrides=overrides, promote_on=promote_on)

    return rerun


def test_only_what_changed_gets_a_new_version(store, rerun):
    listed = say("artifacts", "list")
    assert all(
        f"{NAME}/{each} latest" in listed for each in ("left@2", "right@1", "fusion@2", "model@2")
    )
    again = rerun(promote_on=None)
    assert again.summary["published"][f"{NAME}/model"] == 1
    assert again.publication.text == [f"No new version: {NAME}/model@1 is the latest."]
    assert "model@1 latest" in say("models", "list", NAME)
    assert f"{100 * again.uar:.1f}" in say("models", "list")


def test_promoting_and_rolling_back_decide_what_predict_uses(lab, store):
    def predicted(tag):
        return say("predict", f"{NAME}@{tag}", lab / "frozen/manifest.csv")

    with pytest.raises(InputError, match=r"no version 'production'\. It has latest, 2, 1"):
        load_model(f"{NAME}@production")
    say("models", "promote", f"{NAME}@1")
    assert "is version 2, and was 1" in say("models", "promote", f"{NAME}@latest")
    assert predicted("production") == predicted(2) != predicted(1)
    say("models", "rollback", NAME)
    assert predicted("production") == predicted(1)
    assert load_model(f"{NAME}@production").version == f"{NAME}/model@1"
    with pytest.raises(InputError, match="no earlier version"):
        say("models", "rollback", NAME)


def test_a_run_promotes_its_model_only_if_it_is_no_worse(store, rerun):
    poor = {"modalities.left.columns": ["left_5"]}
    assert "against nothing in production" in rerun(**poor).publication.text[-1]
    assert rerun().summary["promoted"]
    refused = rerun(**poor)
    assert not refused.summary["promoted"]
    assert (
        "is not promoted: its UAR on 48 frozen samples"
        in Path(refused.out, "report.html").read_text()
    )
    assert load_model(f"{NAME}@production").version.endswith("@1")

    say("models", "rollback", NAME)
    assert "rolled back before" in rerun().publication.text[-1]
    assert load_model(f"{NAME}@production").version.endswith("@2")


def test_a_frozen_set_that_either_model_trained_on_decides_nothing(
    lab, store, rerun, inline, tmp_path
):
    frozen = shutil.copytree(lab / "frozen", tmp_path / "frozen") / "manifest.csv"
    edit_table(frozen, lambda rows: rows.replace({"s5": "S3"}))
    with pytest.raises(InputError, match="This experiment trains on S3"):
        rerun(promote_on=frozen)

    everyone = table_experiment(tmp_path / "all", speakers=6)
    inline(everyone, store, overrides={"name": NAME})
    say("models", "promote", f"{NAME}@3")
    assert f"not promoted. {NAME}/model@3 trains on s4, s5" in rerun().publication.text[-1]


def test_compare_scores_both_on_the_frozen_set_and_says_what_changed(lab, store):
    frozen = lab / "frozen/manifest.csv"
    truth = pd.read_csv(frozen).label
    good, poor = (
        (load_model(f"{NAME}@{n}").predict(frozen).predicted == truth).mean() for n in (1, 2)
    )
    shown = say("models", "compare", f"{NAME}@1", f"{NAME}@2", "--on", frozen)
    assert f"Accuracy % on 48 frozen samples {100 * good:.1f} {100 * poor:.1f}" in shown
    assert "Read left 1 columns is new." in shown


def test_why_names_the_cause_of_each_miss(lab, store, tmp_path):
    experiment = shutil.copytree(lab, tmp_path / "lab") / "experiment.toml"
    latest = ["--set", f'name="{NAME}"', "--set", 'modalities.left.columns=["left_5"]']
    assert say("artifacts", "why", experiment, *latest) == "Every stage is a cache hit."
    edit_table(tmp_path / "lab/right.csv", lambda rows: rows.assign(right_3="1"))
    shown = say("artifacts", "why", experiment, *latest, "--set", "learners.logistic.c=2")
    assert "Read right 1 Its table changed." in shown
    assert "Standardise right 5 Its inputs changed." in shown
    assert "Train left 5 c was 0.1 and is 2.0." in shown
    assert "Read left" not in shown


def test_versions_and_their_lineage_outlive_the_cache(lab, store):
    key = json.loads(say("artifacts", "show", f"{NAME}@1"))["key"]
    lineage = say("artifacts", "lineage", key[:12])
    assert json.loads(say("artifacts", "show", key[:12]))["step"] == "Bundle the model"
    for folder in "records", "blobs":
        shutil.rmtree(store / folder)
    assert say("artifacts", "lineage", f"{NAME}@1") == lineage
    assert all(step in lineage for step in ("Fuse by product", "Train left", "Read right"))
    assert len(load_model(f"{NAME}@1").predict(lab / "frozen/manifest.csv")) == 48


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_a_dataset_exports_as_the_table_that_it_holds(lab, store, tmp_path, suffix, read):
    out = tmp_path / f"left.{suffix}"
    say("artifacts", "export", f"{NAME}/left@1", "--out", out)
    table, original = read(out), pd.read_csv(lab / "left.csv")
    assert list(table.columns) == list(original.columns)
    np.testing.assert_allclose(table.astype(float), original, atol=1e-6)
    with pytest.raises(InputError, match="exists, and would be lost"):
        say("artifacts", "export", f"{NAME}/left@2", "--out", out)


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda path: write(path, path.read_bytes()[:-1] + b"?")],
    ids=["gone", "flipped"],
)
def test_a_damaged_published_model_is_named_and_can_be_restored(store, damage):
    damage(Path(json.loads(say("artifacts", "show", f"{NAME}@1"))["folder"], "arrays.safetensors"))
    for attempt in lambda: load_model(f"{NAME}@1"), lambda: say("artifacts", "verify"):
        with pytest.raises(StorageError, match=r"lab/1/model@1 is damaged.*arrays\.safetensors"):
            attempt()
    assert "Restored arrays.safetensors" in say("artifacts", "verify", "--mend")
    assert load_model(f"{NAME}@1").classes == [*"abcd"]
    assert "Nothing is damaged" in say("artifacts", "verify")


def test_a_damaged_history_is_an_error_and_never_an_older_model(store):
    say("models", "promote", f"{NAME}@1")
    say("models", "promote", f"{NAME}@2")
    write(max(store.glob("names/*model*/log/*")), "{}")
    with pytest.raises(StorageError, match=r"00000004\.json, in the history of .* is damaged"):
        load_model(f"{NAME}@production")


def test_after_collecting_the_latest_run_is_still_cached(store, rerun):
    said = say("artifacts", "gc", "--older-than", 0, "--keep", 1, "--delete")
    assert f"{NAME}/model@1" in said
    assert rerun(None, **{"modalities.left.columns": ["left_5"]}).work.stages_computed == 0
    assert rerun(None).summary["published"][f"{NAME}/model"] == 3
