"""Real recordings, against figures that were measured by hand with scikit-learn."""

import pytest

from paretofuse import load_model
from tests.support import write

JAVANESE = """
recipe = "paper"
corpus = {{ manifest = '{0}/javanese-av/manifest.csv', label = "emotion", group = "speaker" }}
modalities.audio = {{ extractor = "opensmile", feature_set = "emobase" }}
modalities.markers = {{ extractor = "markers", column = "markers", origin = 0 }}
modalities.frames = {{ extractor = "frames", size = 24 }}
search = {{ population = 30, generations = 8 }}
learners.pareto-ensemble = {{ hidden = [2, 17], epochs = [10, 137] }}
learners.cnn = {{ epochs = 3, generations = 2 }}
"""
EMODB = """
corpus = {{ manifest = '{0}/emodb/manifest.csv', label = "emotion", group = "speaker" }}
modalities.audio = {{ extractor = "opensmile", feature_set = "emobase" }}
"""


def test_the_paper_recipe_on_javanese_video(corpora, tmp_path, launch):
    result = launch(write(tmp_path / "javanese.toml", JAVANESE.format(corpora)))
    uar = result.scores.set_index("system")["uar"]
    assert uar["audio alone (logistic regression)"] == pytest.approx(0.504, abs=0.03)
    assert uar["markers alone (logistic regression)"] == pytest.approx(0.442, abs=0.03)
    assert result.uar > 0.35  # chance is 1/6, and the budget here is a seventh of the default
    clip = [
        corpora / "javanese-av" / f for f in ("video/01-01-01_01.mp4", "markers/01-01-01_01.csv")
    ]
    used = load_model(f"{result.out}/model").predict(clip)["modalities_used"]
    assert used.tolist() == ["audio+frames+markers"]


def test_the_baseline_on_emodb(corpora, tmp_path, launch):
    result = launch(write(tmp_path / "emodb.toml", EMODB.format(corpora)))
    assert result.uar == pytest.approx(0.773, abs=0.01)
    assert result.predictions.group[0] == "03"
