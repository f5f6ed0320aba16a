"""Corpora, stores and results on an S3 server."""

import pandas as pd
import pytest

from paretofuse.errors import StorageError
from paretofuse.store.artifacts import Store
from tests.support import clip_experiment, say, sound_file, tone, write
from tests.system.faults.proxy import through_proxy
from tests.unit.discovery.test_folders import NAMES, PATTERN
from tests.unit.report import test_folder
from tests.unit.runs.test_bad_clips import BASELINE
from tests.unit.store import test_artifacts


class TestStore(test_artifacts.TestStore):
    @pytest.fixture
    def root(self, bucket):
        return bucket


class TestResultsFolder(test_folder.TestResultsFolder):
    @pytest.fixture
    def out(self, bucket):
        return f"{bucket}/out"


def test_a_missing_bucket_is_named(s3):
    with pytest.raises(StorageError, match="no-such-bucket"):
        Store("s3://no-such-bucket/store").save(test_artifacts.KEY, test_artifacts.VALUE, {})


def test_a_cached_rerun_downloads_no_media(tmp_path, clips, launch, s3, bucket):
    study = clip_experiment(tmp_path, clips)
    s3.put(str(study.parent), f"{bucket}/lab", recursive=True)
    remote = [f"{bucket}/lab/experiment.toml", f"{bucket}/store"]
    launch(*remote, overrides=BASELINE)
    with through_proxy() as proxy:
        assert launch(*remote, overrides=BASELINE, scheduler="unused://").work.stages_computed == 0
    fetched = [path for method, path in proxy.requests if method == "GET" and "/lab/" in path]
    assert {path.rpartition("/")[2] for path in fetched} == {"experiment.toml", "manifest.csv"}


def test_a_folder_on_s3_is_discovered_and_audited(tmp_path, monkeypatch, s3, bucket):
    monkeypatch.chdir(tmp_path)
    for name in *NAMES, ".trash/ann-8-low":
        write(tmp_path / f"corpus/{name}.wav", sound_file(tone(0.1)))
    s3.put("corpus", f"{bucket}/clips", recursive=True)
    say("init", f"{bucket}/clips/", *PATTERN)
    rows = pd.read_csv("manifest.csv")
    assert rows.file.tolist() == [f"{bucket}/clips/{name}.wav" for name in NAMES]
    said = say("check", "--store", f"{bucket}/store", "--set", "corpus.allow_duplicates=true")
    assert "last 0.1 to 0.1 s" in said
