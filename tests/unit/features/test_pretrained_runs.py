"""A pretrained model through a whole run, on workers, and in the model that comes out."""

import shutil
from dataclasses import replace

import pytest

from paretofuse import load_model
from paretofuse.api.launch import make_request
from paretofuse.engine import worker
from paretofuse.errors import ServiceError, WeightsError
from paretofuse.features.embeddings import extractors
from tests.support import planned_run, write
from tests.unit.features.models import save_transformer


@pytest.fixture
def experiment(tmp_path, clips, tiny_model):
    shutil.copytree(tiny_model("whisper"), tmp_path / "speech")
    text = f"""
    recipe = "baseline"
    corpus = {{ manifest = '{clips}/manifest.csv', label = "emotion", group = "speaker" }}
    modalities.speech = {{ extractor = "audio-embedding", model = "speech" }}
    modalities.voice = {{ extractor = "acoustic" }}
    """
    return write(tmp_path / "experiment.toml", text)


def test_the_model_carries_the_licence_and_insists_on_its_weights(experiment, clips, inline):
    model, clip = load_model(f"{inline(experiment).out}/model"), clips / "video/s1-sad-1.mp4"
    (note,) = model.card["licences"]
    assert "cc-by-nc-4.0" in note
    weights = experiment.with_name("speech")
    original = weights.rename(weights.with_name("original"))
    save_transformer(weights, "whisper", seed=1)
    extractors._encoder.cache_clear()  # as in another process, which has not loaded it yet
    with pytest.raises(WeightsError, match="has changed"):
        model.predict(clip)

    shutil.copytree(original, weights, dirs_exist_ok=True)
    assert model.predict(clip)["modalities_used"].tolist() == ["speech+voice"]


def test_a_worker_that_lacks_the_model_ends_the_run_and_blames_no_clip(experiment, tmp_path):
    job = planned_run(make_request(experiment, store=tmp_path / "store"))
    (stage,) = [each for each in job.plan.graph.stages.values() if each.step == "Extract speech"]
    assert stage.uses_torch
    shutil.rmtree(tmp_path / "speech")
    urls = dict(zip(stage.extraction.digests, stage.extraction.urls, strict=True))
    with pytest.raises(ServiceError, match=r"On a Dask worker on .*speech does not exist"):
        worker.extract_clips(
            worker.Context(job.store, "run"), replace(stage, call=stage.extractor), urls
        )
