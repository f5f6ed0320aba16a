"""The manual's commands and Python, run in a folder that holds the files which they name."""

import shutil
from itertools import product

import numpy as np
import pytest

from tests.manual import PAGES, blocks, commands
from tests.support import CLIP_EXPERIMENT, classification, edit_table, say, sound_file, tone, write

# These wait for a signal, or need a cluster, a whole corpus or another package. Other tests run
# their like, and `test_manual.py` checks their options.
NOT_RUN = {"ui", "serve", "demo", "--scheduler", "/shared/store", "meetings.toml", "meeting.mp4"}
STUDY = CLIP_EXPERIMENT.replace('"clips"', '"study"').replace('"paper"', '"baseline"')


@pytest.fixture(scope="module")
def lab(tmp_path_factory, clips, prefect_ui, scheduler):
    """Three versions of a model, two runs' results, and another corpus."""
    from paretofuse.testing.synthetic import write_corpus

    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(clips, folder / "corpus")
    write_corpus(str(folder / "other"), speakers=3, takes=1, seed=1)
    edit_table(folder / "other/manifest.csv", lambda table: table.replace("angry", "anger"))
    shutil.copy(next(folder.glob("other/*/*.mp4")), folder / "clip.mp4")
    write(folder / "experiment.toml", STUDY + 'sweep."learners.logistic.c" = [0.1, 1]')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PARETOFUSE_STORE", str(folder / "store"))
        patch.setenv("PARETOFUSE_SCHEDULER", scheduler)
        for out, strength in ("out-a", 1), ("out-b", 10), ("out", 0.1):
            say("run", "experiment.toml", "--out", out, "--set", f"learners.logistic.c={strength}")
        yield folder


def runnable(page):
    if page in ("README.md", "getting-started.md", "extending.md"):
        return []  # these start in an empty folder
    return [
        words
        for words in commands(page)
        if not NOT_RUN & set(words) and not any(w.startswith(("examples/", "s3:")) for w in words)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_commands_run_in_their_order(lab, page):
    for words in runnable(page):
        assert say(*words) or "--out" in words


@pytest.mark.parametrize("page", ["README.md", "getting-started.md"])
def test_a_first_pages_commands_lead_from_an_empty_folder_to_a_prediction(
    lab, page, tmp_path, monkeypatch
):
    for speaker, letter, take in product(["03", "08", "09"], "FW", "abc"):
        pitch = {"F": 1, "W": 1.5}[letter] + int(speaker) / 100 + ord(take) / 1000
        sound = sound_file(tone(rate=round(16_000 / pitch)))
        write(tmp_path / f"corpora/emodb/wav/{speaker}a01{letter}{take}.wav", sound)
    write(tmp_path / "work/new-clip.wav", sound)
    monkeypatch.chdir(tmp_path / "work")
    for words in (words for words in commands(page) if not NOT_RUN & set(words)):
        said = say(*(word.replace("~", str(tmp_path)) for word in words))
    assert "new-clip,anger," in said


@pytest.mark.parametrize("page", [page for page in PAGES if blocks("python", page)])
def test_a_pages_python_runs_from_top_to_bottom(lab, page):
    x, y = classification(n_samples=90, n_features=8)
    given = {"X": x, "y": y, "speakers": np.arange(90) % 9}
    names = dict(given)
    for block in blocks("python", page):
        exec(compile(block, page, "exec"), names)
    assert names.keys() - given.keys() - {"__builtins__"}
