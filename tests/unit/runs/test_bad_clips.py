"""A run may go on without a few bad clips, and then says which."""

import pandas as pd
import pytest

from paretofuse.errors import InputError
from paretofuse.testing.inline import sweep_inline
from tests.support import clip_experiment, edit_table, write

BASELINE = {"recipe": "baseline", "use": ["audio", "markers"]}


@pytest.fixture
def study(tmp_path, clips):
    return clip_experiment(tmp_path, clips)


def upload_bad_clips(corpus):
    """Four samples: not there yet, no media, a fault deep in a table, and other markers."""
    good, rows = pd.read_csv(corpus / "markers/s1-sad-1.csv"), []
    write(corpus / "noise.mp4", "noise")
    good.assign(x_3="lost").to_csv(corpus / "deep.csv", index=False)
    good.iloc[:, :5].to_csv(corpus / "narrow.csv", index=False)
    files = {"file": "video/s1-sad-1.mp4", "markers": "markers/s1-sad-1.csv"}
    for name in "late.mp4", "noise.mp4", "deep.csv", "narrow.csv":
        bad = {"file" if name.endswith("mp4") else "markers": name}
        rows.append({"id": name[:-4], "speaker": "s1", "emotion": "sad"} | files | bad)
    edit_table(corpus / "manifest.csv", lambda old: pd.concat([old, pd.DataFrame(rows)]))


def test_bad_uploads_change_nothing_but_the_report(study, inline):
    store = study.parent / "store"
    before = inline(study, store, overrides=BASELINE)
    upload_bad_clips(study.parent / "corpus")
    after = inline(study, store, overrides=BASELINE, max_bad=0.1)
    assert after.predictions.equals(before.predictions)
    assert after.publication.text == ["No new version: clips/model@1 is the latest."]
    assert sorted(after.summary["left_out"]) == ["deep", "late", "narrow", "noise"]
    with open(f"{after.out}/report.html") as page:  # noqa: PTH123
        assert "noise.mp4: it cannot be decoded" in page.read()

    swept = inline(
        study, store, sweep_inline, overrides=BASELINE | {"sweep.seed": [0, 1]}, max_bad=0.1
    )
    assert swept.summary["left_out"] == after.summary["left_out"]
    with pytest.raises(InputError, match=r"(?s)of 52 samples have a bad file, and only 5%.*noise"):
        inline(study, store, overrides=BASELINE, max_bad=0.05)
    with pytest.raises(InputError, match=r"late\.mp4: there is no such file"):
        inline(study, store, overrides=BASELINE)
