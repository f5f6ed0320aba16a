"""The contract of every extractor that reads one file a sample."""

from pathlib import Path

import numpy as np
import pytest

from paretofuse.corpus.crickets import write_crickets
from paretofuse.errors import InputError
from paretofuse.features import shards
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.datasets import unstack
from paretofuse.features.extraction import extract_file, inspect_file
from paretofuse.store.artifacts import Store
from paretofuse.store.digests import of_bytes
from paretofuse.testing.contracts import ExtractorContract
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


class TestExtractors(ExtractorContract):
    @pytest.fixture(
        params=[n for n in EXTRACTORS.names() if issubclass(EXTRACTORS[n], ClipSettings)]
    )
    def settings(self, request, tiny_model):
        name = request.param
        required = {"model": tiny_model(MODELS[name])} if name in MODELS else REQUIRED.get(name, {})
        return built(name, **required)[0]

    @pytest.fixture
    def paths(self, settings, clips, special_files):
        offered = special_files.get(settings.extractor) or sorted(clips.glob("*/*"))
        return [str(path) for path in offered if path.suffix in settings.suffixes][:3]

    def test_the_cache_gives_back_what_was_extracted(self, settings, paths, tmp_path):
        store, urls = Store(str(tmp_path)), {of_bytes(Path(p).read_bytes()): p for p in paths[:2]}
        name, extractor = settings.extractor, settings.build()
        assert not shards.extract_shard(store, "a" * 64, name, settings.arguments(), {}, urls, {})
        (key,) = set(shards.index(store, "a" * 64).values())
        cached = shards.assemble([store.load(key)], [None, *urls], [None, *paths[:2]])
        for clip, path in zip(unstack(cached)[1:], paths, strict=False):
            np.testing.assert_equal(clip, extract_file(extractor, path))
            if settings.kind == "sequences":
                assert len(clip.times) == len(clip.values)

    @pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9], ids=["empty", "noise"])
    def test_a_broken_file_is_named_before_any_work_starts(self, settings, tmp_path, content):
        path = write(tmp_path / f"broken{settings.suffixes[0]}", content)
        with pytest.raises(InputError, match=path.name):
            inspect_file(settings.build(), str(path))

    def test_a_file_that_changed_after_planning_is_not_cached(self, settings, paths):
        with pytest.raises(InputError, match="changed while the run was under way"):
            extract_file(settings.build(), paths[0], digest="0" * 64)
