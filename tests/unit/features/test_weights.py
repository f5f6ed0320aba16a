"""A pretrained model is known by its content, fetched by the planner, and never runs its code."""

import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError, WeightsError
from tests.support import planned_run, sound_file, tone, write
from tests.unit.features.models import save_transformer
from tests.unit.features.recordings import built, extract

FIRST, SECOND = "a" * 40, "b" * 40
PLAN_LIGHTLY = """
import sys
from paretofuse.api.launch import make_request
from paretofuse.runs.plans import plan_training
from paretofuse.runs.run import Run
Run(make_request(sys.argv[1]), plan_training).plan
assert not {"torch", "transformers"} & sys.modules.keys()
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and no hub."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path, tiny_model):
    return shutil.copytree(tiny_model("whisper"), tmp_path / "models/speech")


@pytest.fixture
def experiment(tmp_path, clips):
    text = f"""
    recipe = "baseline"
    corpus = {{ manifest = '{clips}/manifest.csv', label = "emotion", group = "speaker" }}
    modalities.speech = {{ extractor = "audio-embedding", model = "models/speech" }}
    """
    return write(tmp_path / "experiment.toml", text)


@pytest.fixture
def plan(experiment, tmp_path):
    def stages(**settings):
        overrides = {f"modalities.speech.{key}": value for key, value in settings.items()}
        job = planned_run(make_request(experiment, store=tmp_path / "store", overrides=overrides))
        return {stage.step: stage for stage in job.plan.graph.with_ancestors(job.plan.output_keys)}

    return stages


def put_in_cache(cache, source, commit):
    shutil.copytree(source, cache / "models--lab--speech/snapshots" / commit)
    write(cache / "models--lab--speech/refs/main", commit)


def test_the_key_follows_a_folders_content_and_not_its_place(plan, folder):
    before = plan()["Extract speech"].key
    shutil.copytree(folder, folder.with_name("copy"))
    write(folder / "notes.txt", "no part of the model")
    assert plan(model="models/copy")["Extract speech"].key == plan()["Extract speech"].key == before
    save_transformer(folder, "whisper", seed=1)
    assert plan()["Extract speech"].key != before


def test_a_hub_model_is_pinned_to_its_commit_without_the_hub(plan, cache, folder):
    put_in_cache(cache, folder, FIRST)
    before = plan(model="lab/speech")
    assert before["Bundle the model"].call.settings["modalities"]["speech"]["revision"] == FIRST
    (note,) = before["Bundle the model"].licences
    assert "lab/speech: its model card gives the licence cc-by-nc-4.0" in note

    put_in_cache(cache, folder, SECOND)
    assert plan(model="lab/speech")["Extract speech"].key != before["Extract speech"].key
    assert plan(model="lab/speech", revision=FIRST)["Score"].key == before["Score"].key


def test_one_file_of_a_hub_model_can_be_named(cache, tiny_model, tmp_path):
    (tmp_path / "repository/onnx").mkdir(parents=True)
    shutil.copy(tiny_model("mesh"), tmp_path / "repository/onnx")
    put_in_cache(cache, tmp_path / "repository", FIRST)
    settings, _ = built("landmarks", model="lab/speech/onnx/mesh.onnx")
    assert settings.weights.path().parts[-3:] == (FIRST, "onnx", "mesh.onnx")
    assert "no model card gives its licence" in settings.licence_note()


def test_planning_imports_neither_torch_nor_transformers(experiment, folder):
    subprocess.run([sys.executable, "-c", PLAN_LIGHTLY, experiment], check=True)


def test_loading_refuses_any_other_content_than_was_planned(folder, cache):
    local = built("audio-embedding", model=str(folder))[0].weights
    put_in_cache(cache, folder, FIRST)
    with pytest.raises(WeightsError, match=f"hf download lab/speech --revision {SECOND}"):
        local._replace(model="lab/speech", revision=SECOND).path()
    save_transformer(folder, "whisper", seed=1)
    with pytest.raises(WeightsError, match="has changed"):
        local.path()


def test_a_folder_that_is_gone_is_looked_for_in_the_home(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "home"))
    weights, spare = (
        built("audio-embedding", model=str(folder))[0].weights,
        "home/pretrained/speech",
    )
    aside = folder.rename(tmp_path / "aside")
    with pytest.raises(WeightsError, match=f"Copy it there, or to .*{spare}"):
        weights.path()
    assert shutil.copytree(aside, tmp_path / spare) == weights.path()


def configured(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        write(folder / "config.json", json.dumps(config | changes))

    return change


def pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    index = {"weight_map": {"encoder.conv1.weight": "pytorch_model.bin"}}
    write(folder / "model.safetensors.index.json", json.dumps(index))


FAULTS = {
    "other formats can run code": pickled,
    "no code of their own": configured(model_type="mine", auto_map={"AutoModel": "mine.Model"}),
    "is of the type 'vit'": configured(model_type="vit"),
    "sets attn_implementation": configured(attn_implementation="someone/kernel"),
    "sets transformers_weights": configured(transformers_weights="adapter_model.bin"),
    "missing or damaged": lambda folder: os.truncate(folder / "model.safetensors", 20_000),
    "no readable config.json": lambda folder: write(folder / "config.json", "{"),
    "no preprocessor_config.json": lambda folder: (folder / "preprocessor_config.json").unlink(),
    "hf download models/speech": shutil.rmtree,
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_plan_refuses_a_model_that_is_unsafe_or_broken(plan, folder, message):
    FAULTS[message](folder)
    with pytest.raises(InputError, match=f"modalities.speech.model: .*{message}"):
        plan()


def test_weights_that_are_missing_are_not_made_up(folder):
    tensors = load_file(folder / "model.safetensors")
    del tensors["encoder.conv1.bias"]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(WeightsError, match=r"lacks the weights encoder\.conv1\.bias"):
        extract(sound_file(tone()), "audio-embedding", model=str(folder))


def test_a_missing_extra_is_named_with_its_command(plan, folder, monkeypatch):
    monkeypatch.setattr("paretofuse.features.embeddings.settings.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[pretrained\]"'):
        plan()


def test_a_hub_that_refuses_gets_no_telemetry_and_its_answer_is_not_repeated(
    plan, monkeypatch, caplog
):
    heard = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response_only(403)
            self.send_header("X-Error-Message", self.headers["Authorization"])
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
        monkeypatch.setenv("HF_TOKEN", "hf_made_up")
        with pytest.raises(InputError, match="hf auth login") as caught:
            plan(model="lab/gated")
        server.shutdown()
    assert heard[0]["Authorization"] == "Bearer hf_made_up"
    assert "torch" not in heard[0]["User-Agent"]
    assert "hf_made_up" not in f"{caught.value} {caplog.text}"


@pytest.mark.skipif(not os.environ.get("CI"), reason="it downloads 150 MB; set CI to run it")
def test_planning_fetches_all_that_a_node_without_internet_needs(plan, monkeypatch, capfd):
    with monkeypatch.context() as online:
        online.setattr(constants, "HF_HUB_OFFLINE", False)
        fetched = plan(model="openai/whisper-tiny")["Extract speech"]
    assert plan(model="openai/whisper-tiny")["Extract speech"].key == fetched.key
    assert "apache-2.0" in fetched.licences[0]
    found = extract(sound_file(tone()), "audio-embedding", model="openai/whisper-tiny")
    assert found.names[-1] == "layer04_0383"
    assert "%|" not in capfd.readouterr().err
