"""The contract of every extractor that reads one file a sample."""

from pathlib import Path

import numpy as np
import pytest

from paretofuse.corpus.crickets import write_crickets
from paretofuse.errors import InputError
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.datasets import stack, unstack
from paretofuse.features.extraction import extract_file, inspect_file
from paretofuse.store.artifacts import Store
from paretofuse.store.digests import of_bytes
from tests.support import sound_file, tone, write
from tests.unit.features.recordings import built, edf_file, face_clip, heartbeats

REQUIRED = {"biosignal": {"signal": "ecg"}, "biosignal-windows": {"signal": "ecg"}}
MODELS = {"audio-embedding": "whisper", "face-embedding": "dinov2", "landmarks": "mesh"}


@pytest.fixture(scope="module")
def special_files(tmp_path_factory):
    """For the extractors that find nothing in the cartoons."""
    folder = tmp_path_factory.mktemp("special")
    write_crickets(str(folder), species=3, animals=1, seconds=1)
    faces = [write(folder / f"{n}.mp4", face_clip(3 + n, speed=n + 1)) for n in range(3)]
    hearts = [write(folder / f"{n}.edf", edf_file(ECG=heartbeats(60 + n, 6)[0])) for n in range(3)]
    songs = sorted(folder.glob("wav/*"))
    tones = [write(folder / f"{n}.wav", sound_file(tone(n + 1))) for n in range(3)]
    of_faces = dict.fromkeys(["face", "motion", "face-embedding", "landmarks"], faces)
    rows = [write(folder / f"row{n}.csv", f"time,AU01_r\n0,{n}\n") for n in range(3)]
    of_rows = dict.fromkeys(["action-units", "clip-table", "clip-sequence"], rows)
    of_hearts = dict.fromkeys(REQUIRED, hearts)
    return of_faces | of_rows | of_hearts | {"pulses": songs, "duration": tones}


@pytest.fixture(params=[n for n in EXTRACTORS.names() if issubclass(EXTRACTORS[n], ClipSettings)])
def case(request, clips, special_files, tiny_model):
    """An extractor with its default settings, and some files that it says it can read."""
    name = request.param
    required = {"model": tiny_model(MODELS[name])} if name in MODELS else REQUIRED.get(name, {})
    settings, extractor = built(name, **required)
    offered = special_files.get(name) or sorted(clips.glob("*/*"))
    paths = [str(path) for path in offered if path.suffix in settings.suffixes]
    return settings, extractor, paths[:3]


def test_clips_stack_into_a_dataset_of_the_declared_kind(case):
    settings, extractor, paths = case
    dataset = stack([extract_file(extractor, path) for path in paths], paths)
    assert dataset.present.tolist() == [True] * 3
    first, second, _ = unstack(dataset)
    assert not np.array_equal(first.values, second.values, equal_nan=True)
    assert (dataset.offsets is not None) == (settings.kind == "sequences")
    if settings.kind == "images":
        assert (dataset.values.ndim, dataset.values.dtype) == (4, np.uint8)
    else:
        n_rows = dataset.offsets[-1] if settings.kind == "sequences" else 3
        assert dataset.values.shape == (n_rows, len(set(dataset.names)))
        assert dataset.values.dtype == np.float32
        assert not np.isinf(dataset.values).any()


def test_the_cache_gives_back_what_was_extracted(case, tmp_path):
    settings, extractor, paths = case
    store, urls = Store(str(tmp_path)), {of_bytes(Path(p).read_bytes()): p for p in paths[:2]}
    assert not shards.extract_shard(
        store, "a" * 64, settings.extractor, settings.arguments(), {}, urls, {}
    )
    (key,) = set(shards.index(store, "a" * 64).values())
    cached = shards.assemble([store.load(key)], [None, *urls], [None, *paths[:2]])
    for clip, path in zip(unstack(cached)[1:], paths, strict=False):
        np.testing.assert_equal(clip, extract_file(extractor, path))
        if settings.kind == "sequences":
            assert len(clip.times) == len(clip.values)
            assert (np.diff(clip.times) > 0).all()


def test_a_clips_features_do_not_depend_on_the_clips_before_it(case):
    _, extractor, paths = case
    first, *_, again = (extract_file(extractor, path) for path in (*paths, paths[0]))
    np.testing.assert_array_equal(first.values, again.values)


@pytest.mark.parametrize("look", [inspect_file, extract_file])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9], ids=["empty", "noise"])
def test_a_broken_file_is_named(case, tmp_path, look, content):
    path = write(tmp_path / f"broken{case[0].suffixes[0]}", content)
    with pytest.raises(InputError, match=path.name):
        look(case[1], str(path))


def test_a_file_that_changed_after_planning_is_not_cached_under_its_old_digest(case):
    _, extractor, paths = case
    with pytest.raises(InputError, match="changed while the run was under way"):
        extract_file(extractor, paths[0], digest="0" * 64)
