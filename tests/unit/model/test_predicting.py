"""A model takes paths, bytes and arrays alike, and several processes give what one gives."""

import json
import pickle
import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.features.media import read_sound
from paretofuse.model.predictor import LibraryVersionWarning
from paretofuse.store import digests
from tests.support import clip_experiment, table_experiment, write

pytestmark = pytest.mark.filterwarnings("ignore:No .* for")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, clips, inline):
    study = clip_experiment(tmp_path_factory.mktemp("study"), clips)
    return Path(inline(study, overrides={"recipe": "baseline"}).out, "model")


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder)


def assert_same(one, other, atol=1e-6):
    pd.testing.assert_frame_equal(one.drop(columns="id"), other.drop(columns="id"), atol=atol)


def test_bytes_and_arrays_give_what_the_files_give(model, clips):
    video, markers = clips / "video/s1-sad-1.mp4", clips / "markers/s1-sad-1.csv"
    assert_same(model.predict(video.read_bytes()), model.predict(video))
    with video.open("rb") as file, av.open(video) as container:
        sound = read_sound(file, 16_000)
        frames = np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])
    sample = {"audio": (sound, 16_000), "frames": (frames, 10), "markers": pd.read_csv(markers)}
    assert_same(model.predict(sample), model.predict([video, markers]))

    stereo = np.array([sound, sound])
    heard = model.predict([(sound, 16_000), (stereo, 16_000), (stereo.T, 16_000), {"audio": video}])
    assert heard["id"].tolist() == ["1", "2", "3", "4"]
    assert set(heard["modalities_used"]) == {"audio"}
    np.testing.assert_allclose(heard["p_sad"], heard["p_sad"][3], atol=1e-6)


def test_processes_give_the_same_labels_and_name_every_bad_file(
    model, clips, tmp_path, monkeypatch
):
    monkeypatch.setattr("paretofuse.model.predictor.SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr("paretofuse.model.predictor.SECONDS_IN_A_BATCH", 0.2)
    manifest = clips / "manifest.csv"
    pd.testing.assert_frame_equal(model.predict(manifest, n_jobs=2), model.predict(manifest))

    good = sorted(clips.glob("video/*"))[:6]
    bad = [write(tmp_path / name, "no video") for name in ("first.mp4", "last.mp4")]
    with pytest.raises(InputError, match=r"(?s)first\.mp4: it cannot.*last\.mp4: it cannot"):
        model.predict([bad[0], *good, bad[1]], n_jobs=2)


def test_a_dataframe_is_read_by_its_column_names(tmp_path, inline):
    model = load_model(f"{inline(table_experiment(tmp_path)).out}/model")
    paths = [tmp_path / "left.csv", tmp_path / "right.csv"]
    rows = pd.concat([pd.read_csv(path, index_col="id") for path in paths], axis=1)
    labelled = model.predict(rows.iloc[:, ::-1].rename(columns=str.upper))
    assert_same(labelled, model.predict(paths))
    assert labelled["id"].tolist() == rows.index.astype(str).tolist()
    with pytest.raises(InputError, match="no column left_3"):
        model.predict(rows.drop(columns="left_3"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros(16_000), "A bare array has neither a rate nor column names"),
        ((np.full(16_000, 3000.0), 16_000), "floats from -1 to 1"),
        ((np.zeros((5, 20, 20)), 10), "uint8"),
        ([b"no media" * 99], "sample 1: it cannot be decoded"),
        ({"sound": b""}, "the model has no 'sound'"),
        (pd.DataFrame({"a": [1]}), "none of the DataFrame's columns"),
        ([], "nothing to label"),
    ],
    ids=["no rate", "16-bit floats", "float frames", "noise", "modality", "columns", "nothing"],
)
def test_what_could_be_misread_is_refused(model, given, message):
    with pytest.raises(InputError, match=message):
        model.predict(given)


def replace(folder, name, content):
    """With a card to match, as somebody would who meant it."""
    card = json.loads((folder / "model.json").read_text())
    card["files"][name] = digests.of_bytes(write(folder / name, content).read_bytes())
    write(folder / "model.json", json.dumps(card))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("arrays.safetensors", pickle.dumps(np.arange(3))),
        ("value.json", pickle.dumps({})),
        ("value.json", '{"pathlib.Path": [["name", "a"]]}'),
    ],
    ids=["pickled arrays", "pickled value", "unlisted type"],
)
def test_pickles_and_unlisted_types_are_refused(folder, tmp_path, name, content):
    replace(shutil.copytree(folder, tmp_path / "model"), name, content)
    with pytest.raises(InputError, match="something other than a model's plain data"):
        load_model(tmp_path / "model")


def test_other_library_versions_are_reported(folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "model") / "model.json"
    card = json.loads(path.read_text())
    card["versions"]["opensmile"] = "0.1"
    write(path, json.dumps(card))
    with pytest.warns(
        LibraryVersionWarning, match=r"trained with opensmile 0\.1 \(here: [\d.]+\)\. "
    ):
        load_model(path.parent)
