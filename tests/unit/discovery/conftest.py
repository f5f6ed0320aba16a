import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse.testing.synthetic import encode_clip
from tests.support import say, sound_file, tone, write

MARKERS = "x_0,y_0,x_1,y_1\n1,2,3,4\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def make():
    """Writes files under `corpus`, each with the content that its extension promises."""
    sound, video = sound_file(tone(0.1)), encode_clip([np.zeros((16, 16), np.uint8)], tone(0.1))
    contents = {"wav": sound, "mp3": sound, "csv": MARKERS, "txt": "some words"}

    def make(paths, content=None):
        for path in paths:
            usual = contents.get(path.rpartition(".")[2].lower(), video)
            write(Path("corpus", path), content or usual)

    return make


@pytest.fixture
def init():
    """What `init corpus` says, its experiment file, and its manifest by id."""

    def init(*options, corpus="corpus"):
        said = say("init", corpus, *options)
        document = tomllib.loads(Path("experiment.toml").read_text(encoding="utf-8"))
        if not Path("manifest.csv").exists():
            return said, document, None
        rows = pd.read_csv("manifest.csv", dtype=str, keep_default_na=False, index_col="id")
        return said, document, rows

    return init
