"""A name in a store belongs to one project, which may move, grow and change."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from paretofuse.registry.ownership import is_taken
from paretofuse.runs.claims import name_claim
from paretofuse.runs.plans import plan_extraction
from paretofuse.store import digests
from paretofuse.store.artifacts import Store
from paretofuse.store.claims import Claim, sketch
from tests.support import planned_run, say, write

EXPERIMENT = """
recipe = "baseline"
corpus = { manifest = "table.csv", label = "label", group = "speaker" }
modalities.features = { extractor = "table", path = "table.csv", columns = ["x", "y"] }
"""


def write_table(folder, seed=0, classes=("calm", "angry"), rows=48):
    number = np.arange(rows)
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)), columns=[*"xyz"])
    table = table.assign(id=number, speaker=number // 2 % 4, label=np.array(classes)[number % 2])
    table = table.assign(room=np.array(["hall", "booth"])[number // 8 % 2])
    write(folder / "table.csv", table.to_csv(index=False))


def project(folder, **table):
    write_table(folder, **table)
    write(folder / "experiment.toml", EXPERIMENT)
    return folder


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("PARETOFUSE_STORE", str(tmp_path / "store"))
    return Store.at(None)


def plan(folder, *overrides, **options):
    request = make_request(folder / "experiment.toml", overrides=overrides, **options)
    return planned_run(request, plan_extraction)


def start(folder, *overrides):
    name_claim(plan(folder, *overrides)).make()


@pytest.fixture
def voices(tmp_path, store):
    start(folder := project(tmp_path / "voices"))
    return folder


def assert_is_refused(folder, *overrides):
    with pytest.raises(InputError, match=r"'experiment' belongs to .*experiment\.toml"):
        start(folder, *overrides)


@pytest.mark.parametrize("classes", [("calm", "angry"), ("hyla", "rana")])
def test_another_project_is_refused_even_if_the_first_has_gone(tmp_path, voices, classes):
    other = project(tmp_path / "other", seed=1, classes=classes)
    with pytest.raises(InputError, match=r"belongs to .*voices"):
        say("check", other / "experiment.toml")
    shutil.rmtree(voices)
    assert_is_refused(other)
    start(other, "name=other")


def test_another_project_at_the_same_path_is_refused(voices, store):
    url = str(voices / "experiment.toml")
    assert not is_taken(store, "experiment", url, ["calm"])
    assert is_taken(store, "experiment", url, ["hyla"])
    assert_is_refused(project(voices, seed=1, classes=("hyla", "rana")))


def test_a_copy_that_learns_something_else_is_another_project(tmp_path, voices):
    copy = shutil.copytree(voices, tmp_path / "copy")
    assert_is_refused(copy, "corpus.label=room")
    start(copy)
    start(voices, "corpus.label=room")


def test_a_project_keeps_its_name_as_it_moves_grows_and_changes(tmp_path, voices, monkeypatch):
    write_table(voices, seed=1)  # all its data is new
    start(voices)
    write_table(moved := voices.rename(tmp_path / "moved"), seed=2)  # and again, with a move
    start(moved)
    start(moved := moved.rename(tmp_path / "again"), 'modalities.features.columns=["z"]')
    monkeypatch.setattr("socket.gethostname", lambda: "another-machine")
    checkout = project(tmp_path / "checkout", seed=2, rows=480)
    assert_is_refused(checkout, "corpus.label=room")
    start(checkout)
    assert_is_refused(project(tmp_path / "checkout-2", seed=3))


def test_the_user_can_say_that_two_are_one_project(tmp_path, voices):
    other = project(tmp_path / "other", seed=1)
    assert "now publishes" in say("artifacts", "claim", other / "experiment.toml")
    start(other)
    start(voices)


def test_of_two_projects_that_start_together_one_gets_the_name(tmp_path, store):
    first, second = (name_claim(plan(project(tmp_path / str(n), seed=n))) for n in (0, 1))
    first.make()
    with pytest.raises(InputError, match="belongs to"):
        second.make()


def test_a_name_from_before_there_were_claims_stays_its_projects(tmp_path, store):
    shutil.copytree(Path(__file__).parents[2] / "formats/1/store", store.url)
    folder = project(tmp_path / "a")
    assert is_taken(store, "kept", str(folder / "experiment.toml"), ["calm"])
    with pytest.raises(InputError, match="'kept' belongs to another project"):
        start(folder, "name=kept")
    start(project(folder, classes=("a", "b")), "name=kept")


def test_large_corpora_are_recognised_from_their_sketches():
    def corpus(*bounds):
        return Claim("", "", 0, "", [], [], sketch(map(digests.of_json, range(*bounds))))

    assert corpus(2000).shares_data(corpus(20_000))
    assert corpus(2000).shares_data(corpus(1000, 3000))
    assert not corpus(2000).shares_data(corpus(1990, 4000))
