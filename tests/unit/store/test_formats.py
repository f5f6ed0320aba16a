"""What an earlier release wrote still opens. A folder in `formats` is never written again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.registry.training import Training
from paretofuse.store import codec
from paretofuse.store.artifacts import Store
from paretofuse.store.registry import Registry
from paretofuse.store.verification import verify_store
from tests.support import cli, say

pytestmark = pytest.mark.filterwarnings("ignore:The model was trained with")

FORMATS = sorted((Path(__file__).parents[2] / "formats").glob("[0-9]*"))
MODELS = [model for saved in FORMATS for model in sorted(saved.glob("models/*"))]
# Other processors round differently, and the decoders and face detectors amplify that.
TOLERANCES = dict.fromkeys(["recipe-paper", "video", "pretrained", "sound"], 2e-3)


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def saved(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "saved")


def assert_predicts_as_then(model, saved, inputs_of, name):
    inputs = json.loads((saved / "inputs.json").read_text())[inputs_of]
    now = model.predict([saved / "inputs" / file for file in inputs])
    then = pd.read_csv(saved / "predictions" / f"{name}.csv", dtype={"id": str})
    tolerance = TOLERANCES.get(name, 1e-5)
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, atol=tolerance)


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_a_released_model_predicts_what_it_predicted_then(folder, monkeypatch):
    saved = folder.parents[1]
    if folder.name == "pretrained":
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(saved / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    model = load_model(folder)
    assert_predicts_as_then(model, saved, folder.name, folder.name)
    assert Training.of_model(model).corpus["group"] == "speaker"


def test_a_released_store_keeps_its_versions_aliases_and_history(saved):
    registry = Registry(store := Store(str(saved / "published")))
    found = verify_store(registry, mend=False)
    n_records = len(list(saved.glob("published/records/*/*.json")))
    assert (found.n_versions, found.n_records, found.damaged) == (10, n_records, [])
    for alias, number in ("production", 1), ("latest", 2):
        model = load_model(f"study@{alias}", store=store.url)
        assert_predicts_as_then(model, saved, "recipe-baseline", f"study@{number}")
    assert registry.history("study/model").rolled_back == {2}
    assert "c was 0.1 and is 1.0" in say(
        "models", "compare", "study@1", "study@2", "--store", store.url
    )
    say("artifacts", "export", "study/left@1", "--out", saved / "left.csv", "--store", store.url)
    assert pd.read_csv(saved / "left.csv").shape == (48, 5)


def test_a_fresh_process_predicts_what_was_predicted_then(saved):
    store, out = saved / "store", saved / "now.csv"
    ran = cli("predict", "kept@production", saved / "rows.csv", "--store", store, "--out", out)
    assert ran.returncode == 0, ran.stderr
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(saved / "then.csv"), atol=1e-5)


def test_its_versions_lineage_and_cache_entries_are_whole(saved):
    registry = Registry(store := Store(str(saved / "store")))
    found = verify_store(registry, mend=False)
    assert (found.n_versions, found.n_records, found.damaged) == (2, 1, [])
    assert "Read left" in say("artifacts", "lineage", "kept", "--store", store.url)
    dataset = registry.resolve("kept/left")
    assert store.read(dataset.about["key"])[codec.ARRAYS] == dataset.read(codec.ARRAYS)
    model = load_model(registry.resolve("kept").folder)
    assert (model.classes, len(Training.of_model(model).rows)) == ([*"abcd"], 36)
