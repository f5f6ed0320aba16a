"""Segments of long files, from the manifest to `predict`."""

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.errors import InputError
from paretofuse.registry.scoring import evaluate
from tests.support import sound_file, tone, write

EXPERIMENT = """
recipe = "baseline"
corpus = { manifest = "manifest.parquet", label = "label", group = "speaker" }
modalities.voice = { extractor = "acoustic" }
modalities.face = { extractor = "markers", column = "face", origin = 0 }
"""


def dialogue(folder, rng):
    """Three people take turns of half a second, and are loud and wide-mouthed or neither."""
    turn = np.arange(24)
    is_loud = turn % 2 == 1
    sound = np.concatenate([tone(0.5, peak=0.05 + 0.6 * loud) for loud in is_loud])
    write(folder / "talk #1.wav", sound_file(sound + rng.normal(0, 0.003, len(sound))))
    mouth = np.repeat(10 + 5 * is_loud, 5) + rng.normal(0, 0.2, 120)
    face = pd.DataFrame({"time": np.arange(120) / 10, "x_0": 0, "y_0": 0, "x_1": mouth, "y_1": 1})
    face.to_parquet(folder / "face.parquet")
    start, end = (pd.to_timedelta((turn + n) / 2, unit="s") for n in (0, 1))
    rows = {"file": "talk #1.wav", "face": "face.parquet", "start": start, "end": end}
    return pd.DataFrame(rows | {"speaker": turn % 3, "label": np.where(is_loud, "loud", "soft")})


def test_the_turns_of_one_recording_are_trained_on_cached_and_predicted(tmp_path, inline, rng):
    turns = dialogue(tmp_path, rng)
    experiment, store = write(tmp_path / "talk.toml", EXPERIMENT), tmp_path / "store"
    turns[:18].to_parquet(tmp_path / "manifest.parquet")
    result = inline(experiment, store)
    assert (result.summary["uar"], result.summary["clips_extracted"]) == (1, 18)

    model, rest = load_model(f"{result.out}/model"), tmp_path / "rest.csv"
    turns[18:].to_csv(rest)
    predicted = model.predict(rest)
    assert predicted["id"][0] == "talk #1.wav@9-9.5"
    assert predicted["predicted"].tolist() == turns["label"][18:].tolist()
    assert set(predicted["modalities_used"]) == {"face+voice"}

    assert evaluate(model, str(rest), [])[0].scores["uar"] == 1
    turns[18:].assign(start=turns["start"] - pd.Timedelta("0.1s")).to_csv(rest)
    with pytest.raises(InputError, match=r"was trained on .*talk #1\.wav@8\.9-9\.5"):
        evaluate(model, str(rest), [])

    turns.to_parquet(tmp_path / "manifest.parquet")
    assert inline(experiment, store).summary["clips_extracted"] == 6
