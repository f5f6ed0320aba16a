"""Embeddings are the library's own hidden states, averaged."""

import io

import numpy as np
import pytest

from paretofuse.features.weights import SPEECH, VISION
from paretofuse.testing.synthetic import encode_clip
from tests.support import sound_file, tone
from tests.unit.features.models import LAYERS, WIDTH
from tests.unit.features.recordings import built, extract, face_clip


def layer_means(states):
    return np.concatenate([state.mean(dim=(0, 1)).detach() for state in states])


def library_states(folder, sound):
    """The library runs Whisper on a short sound if it is told that it has no more positions."""
    from transformers import AutoFeatureExtractor, AutoModel

    model = AutoModel.from_pretrained(folder)
    prepare = AutoFeatureExtractor.from_pretrained(folder)
    inputs = prepare(sound, sampling_rate=16_000, padding="longest", return_tensors="pt")
    if model.config.model_type == "whisper":
        model, steps = model.encoder, len(sound) // 320
        model.config.max_source_positions = model.embed_positions.num_embeddings = steps
    return model(inputs[model.main_input_name], output_hidden_states=True).hidden_states


@pytest.mark.parametrize("kind", SPEECH)
def test_a_sound_gives_the_mean_of_each_of_the_librarys_layers(tiny_model, kind):
    found = extract(sound_file(tone()), "audio-embedding", model=tiny_model(kind))
    expected = layer_means(library_states(tiny_model(kind), tone()))
    np.testing.assert_allclose(found.values, expected, atol=1e-5)
    assert len(found.names) == (LAYERS + 1) * WIDTH
    assert found.names[WIDTH - 1 : WIDTH + 1] == ["layer00_0015", "layer01_0000"]


def test_a_long_sound_weighs_its_windows_by_their_length(tiny_model, rng):
    windows = [tone(30), rng.normal(0, 0.1, 30 * 16_000), tone(6, peak=0.01)]
    model = tiny_model("whisper")
    each = [layer_means(library_states(model, window)) for window in windows]
    found = extract(sound_file(np.concatenate(windows)), "audio-embedding", model=model)
    np.testing.assert_allclose(found.values, np.average(each, 0, [30, 30, 6]), atol=1e-5)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_a_sound_too_short_for_the_first_layer_is_absent(tiny_model, kind):
    assert extract(sound_file(tone(0.01)), "audio-embedding", model=tiny_model(kind)) is None
    shortest = extract(sound_file(tone(0.05)), "audio-embedding", model=tiny_model(kind))
    assert np.isfinite(shortest.values).all()


@pytest.mark.parametrize("kind", VISION)
def test_faces_give_the_mean_of_each_of_the_librarys_layers(tiny_model, kind):
    from transformers import AutoModel, ViTImageProcessorPil

    _, extractor = built("face-embedding", model=tiny_model(kind), count=2)
    clip = io.BytesIO(face_clip(2, speed=5))
    prepare = ViTImageProcessorPil.from_pretrained(tiny_model(kind))
    model = AutoModel.from_pretrained(tiny_model(kind))
    inputs = prepare(extractor.crops(clip), return_tensors="pt")
    states = getattr(model, "vision_model", model)(**inputs, output_hidden_states=True)
    expected = layer_means(states.hidden_states)
    np.testing.assert_allclose(extractor.extract(clip).values, expected, atol=1e-5)


def test_the_crop_is_of_the_face_and_in_colour(tiny_model):
    _, extractor = built("face-embedding", model=tiny_model("dinov2"), count=1)
    (crop,) = extractor.crops(io.BytesIO(face_clip(1, speed=0)))
    left, top, side, _ = extractor.finder.largest(crop)
    assert crop.shape[2] == 3
    assert side / len(crop) == pytest.approx(224 / 256, abs=0.1)
    assert (left + side / 2, top + side / 2) == pytest.approx([len(crop) / 2] * 2, abs=6)


def test_a_clip_with_no_face_is_absent_unless_its_centre_is_asked_for(tiny_model):
    blank, model = encode_clip([np.zeros((96, 128), np.uint8)] * 2, tone()), tiny_model("dinov2")
    assert extract(blank, "face-embedding", model=model) is None
    centred = extract(blank, "face-embedding", model=model, crop="centre", count=20)
    single = extract(blank, "face-embedding", model=model, crop="centre", count=1)
    np.testing.assert_allclose(centred.values, single.values, atol=1e-5)
