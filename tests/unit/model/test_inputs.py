"""`predict` and `evaluate` answer about the data that they were given, and about no other."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from paretofuse.model.inputs import InputSorter, TrainingFiles
from paretofuse.registry.scoring import evaluate
from paretofuse.runs.plans import frozen_set
from tests.support import edit_table, planned_run, say, write

pytestmark = pytest.mark.filterwarnings("ignore:No .* for", "ignore:The model was trained with")

RELEASED = Path(__file__).parents[2] / "formats/1"
PEOPLE = ["annika", "boris", "chiara"]
TWINS = """
name = "twins"
recipe = "baseline"
corpus = { manifest = "people.csv", label = "mood", group = "person", fold = "held" }
modalities.audio = { extractor = "table", path = "audio/features.csv" }
modalities.video = { extractor = "table", path = "video/features.csv" }
"""


def write_twins(folder, people, seed):
    """Two tables with one name and the same columns, which point in opposite directions."""
    rng, number = np.random.default_rng(seed), np.arange(60)
    person, sign = np.array(people)[number % 3], number % 2 * 2 - 1
    listed = pd.DataFrame({"id": number + 1, "person": person, "held": person})
    write(
        folder / "people.csv",
        listed.assign(mood=np.where(sign > 0, "up", "down")).to_csv(index=False),
    )
    for name, direction in ("audio", 0.7), ("video", -0.7):
        values = rng.normal(size=(60, 8)) + direction * sign[:, None]
        table = pd.DataFrame(values, pd.Index(number + 1, name="id")).add_prefix("f")
        write(folder / name / "features.csv", table.to_csv())
    return write(folder / "experiment.toml", TWINS)


@pytest.fixture(scope="module")
def study(tmp_path_factory, inline):
    """A model of three people, and three others in `new` whose samples have the same ids."""
    folder = tmp_path_factory.mktemp("twins")
    inline(write_twins(folder, PEOPLE, 0), folder / "store", out=folder / "out")
    write_twins(folder / "new", ["dara", "emil", "femi"], 1)
    return folder


@pytest.fixture(scope="module")
def twins(study):
    return load_model(study / "out/model")


@pytest.fixture
def here(study, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
    return Path.cwd()


@pytest.fixture
def tables(tmp_path):
    return shutil.copytree(RELEASED / "inputs/tables", tmp_path / "tables")


def released(name):
    return load_model(RELEASED / "models" / name)


def accuracy(table):
    return (table["predicted"] == np.where(table["id"].astype(int) % 2, "down", "up")).mean()


def test_each_of_two_like_tables_reaches_its_own_modality(twins, here):
    audio, video = "new/audio/features.csv", "new/video/features.csv"
    both = twins.predict([video, audio])
    assert accuracy(both) > 0.9
    frames = {"video": pd.read_csv(video)[::-1], "audio": pd.read_csv(audio, index_col="id")}
    shutil.copy(audio, "a.csv")
    for given in (
        ["audio=a.csv", f"video={video}"],
        ["new/people.csv", "audio=a.csv", video],
        {"audio": "a.csv", "video": Path(video)},
        frames,
    ):
        labelled = twins.predict(given).set_index("id").loc[both["id"]].reset_index()
        pd.testing.assert_frame_equal(labelled, both)
    alone = twins.predict(audio)
    assert (set(alone["modalities_used"]), accuracy(alone) > 0.9) == ({"audio"}, True)


def test_a_table_that_could_be_either_modality_is_refused_with_the_way_out(twins, here):
    shutil.copy("new/audio/features.csv", "new/features.csv")
    for given in "new/features.csv", "new/people.csv", pd.read_csv("new/features.csv"):
        with pytest.raises(InputError, match=r"audio and video alike\. Say which it is: audio="):
            twins.predict(given)
    with pytest.raises(InputError, match=r"the model has no 'audoi'\. Did you mean 'audio'"):
        twins.predict("audoi=new/features.csv")


def test_a_model_that_knows_only_file_names_refuses_tables_with_one_name(twins, here):
    sorter = InputSorter(twins.bundle.modalities, None, TrainingFiles("mood", "person"))
    with pytest.raises(InputError, match="audio and video alike"):
        sorter.sort(["new/audio/features.csv"])
    assert list(sorter.sort(["video=new/video/features.csv"]).tables) == ["video"]


MISTAKES = {
    "misnamed": lambda left: left.rename(columns=lambda name: name.replace("left", "feature")),
    "half": lambda left: left.iloc[:, :3],
    "one": lambda left: left.iloc[:, :2],
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
@pytest.mark.parametrize("others", [[], ["right.csv"]], ids=["alone", "with right"])
def test_a_table_with_wrong_columns_is_never_replaced_by_the_one_beside_it(tables, mistake, others):
    edit_table(shutil.copy(tables / "left.csv", tables / "new.csv"), mistake)
    with pytest.raises(InputError, match=r"new\.csv: it has no column .*left_3, which left needs"):
        released("recipe-baseline").predict([tables / name for name in ["new.csv", *others]])


def test_a_manifest_finds_the_tables_beside_it_unless_its_ids_are_those_of_others(tables):
    model = released("recipe-baseline")
    edit_table(tables / "manifest.csv", lambda rows: rows.assign(age=range(20, 20 + len(rows))))
    named = model.predict([tables / "left.csv", tables / "right.csv"])
    pd.testing.assert_frame_equal(model.predict(tables / "manifest.csv"), named)

    names = TrainingFiles("label", "speaker", "manifest.csv", 1)
    sorter, new = InputSorter(model.bundle.modalities, None, names), tables / "new.csv"
    edit_table(shutil.copy(tables / "manifest.csv", new), lambda rows: rows[:2])
    assert list(sorter.sort([str(new)]).tables) == ["left", "right"]
    edit_table(new, lambda rows: rows.assign(speaker="somebody else"))
    with pytest.raises(InputError, match=r"manifest\.csv has other samples with the ids"):
        sorter.sort([str(new)])


def test_each_manifest_gets_the_tables_of_its_own_folder(tables, tmp_path):
    model, other = released("recipe-baseline"), shutil.copytree(tables, tmp_path / "other")
    edit_table(tables / "manifest.csv", lambda rows: rows[:2])
    edit_table(other / "manifest.csv", lambda rows: rows[2:])
    edit_table(other / "left.csv", lambda rows: rows.assign(left_0="-3", left_1="9"))
    manifests = [tables / "manifest.csv", other / "manifest.csv"]
    apart = pd.concat(map(model.predict, manifests), ignore_index=True)
    pd.testing.assert_frame_equal(model.predict(manifests), apart, atol=1e-6)


@pytest.mark.parametrize(
    ("respell", "message"),
    [("0{}".format, "but one for '0"), ("other {}".format, "while its own ids are other")],
)
def test_a_table_whose_ids_are_spelled_otherwise_is_not_passed_over(tables, respell, message):
    edit_table(tables / "manifest.csv", lambda rows: rows.assign(id=range(len(rows))))
    edit_table(tables / "left.csv", lambda rows: rows.assign(id=range(len(rows))))
    edit_table(tables / "right.csv", lambda rows: rows.assign(id=[*map(respell, rows.index)]))
    with pytest.raises(InputError, match=rf"right\.csv has no row for .*{message}"):
        released("recipe-baseline").predict(list(tables.iterdir()))


@pytest.fixture
def rows(tables):
    parts = [pd.read_csv(tables / f"{side}.csv", index_col="id") for side in ("left", "right")]
    return pd.concat(parts, axis=1)[:3].set_axis(["a", "b", "c"])


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index([" a", "b ", "NA"]), ["a", "b", "NA"]),
        (pd.MultiIndex.from_arrays([[*"xxy"], [1, 2, 1]]), ["x/1", "x/2", "y/1"]),
        (pd.MultiIndex.from_arrays([[*"xxy"], [*"pqr"]], names=["speaker", "ID"]), [*"pqr"]),
    ],
    ids=["spaces", "levels", "a level of ids"],
)
def test_any_index_names_a_dataframes_rows(rows, index, ids):
    model = released("recipe-baseline")
    expected = model.predict(rows).assign(id=ids)
    pd.testing.assert_frame_equal(model.predict(rows.set_axis(index)), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(left_2=[0, 1e36, 0]), r"Sample b: left_2 of left is 1e\+36"),
        (lambda rows: pd.concat({"all": rows}, axis=1), "its columns are a MultiIndex"),
        (lambda rows: rows.assign(Left_1=0), "more than one column is called left_1"),
        (lambda rows: rows.set_axis([*"aab"]), "duplicate id 'a'"),
        (lambda rows: rows.assign(id=["a", None, "c"]), "row 2 has no id"),
        (lambda rows: rows[:0], "is empty"),
        (lambda rows: rows.iloc[:, :5], "no column right_1, right_2, right_3"),
        (lambda rows: [{"left": rows}], "holds several samples"),
        (lambda rows: {"left": rows, "right": rows.reset_index(drop=True)}, "no id in common"),
        (lambda rows: {"left": rows, "right": rows.set_axis([*"aBc"])}, "no row for 'B', but one"),
    ],
    ids=[
        "huge",
        "levels",
        "columns",
        "ids",
        "no id",
        "empty",
        "part",
        "many as one",
        "join",
        "case",
    ],
)
def test_a_dataframe_that_could_be_misread_is_refused(rows, change, message):
    with pytest.raises(InputError, match=message):
        released("recipe-auto").predict(change(rows))


def test_the_steps_of_several_samples_are_never_joined_into_one():
    model, path = released("learners-sequences"), RELEASED / "inputs/sequences/steps.csv"
    steps = pd.read_csv(path, dtype={"id": str})
    pd.testing.assert_frame_equal(model.predict({"steps": steps}), model.predict(path))
    with pytest.raises(InputError, match="holds several samples"):
        model.predict([{"steps": steps}])
    with pytest.raises(InputError, match="no column id to say which steps"):
        model.predict(steps.drop(columns="id"))


def test_a_speaker_who_is_spelled_in_two_ways_is_not_normalised_as_two(rows):
    with pytest.raises(InputError, match="speaker holds 'S01' and 's1'"):
        released("normalised").predict(rows.assign(speaker=["s1", "s1", "S01"]))


def test_a_manifests_files_are_sought_in_the_folder_that_is_named(tmp_path):
    model, folder = released("signals"), RELEASED / "inputs/signals"
    moved = shutil.copy(folder / "manifest.csv", tmp_path)
    with pytest.raises(InputError, match="name it with --folder"):
        model.predict(moved)
    there = model.predict(folder / "manifest.csv")
    pd.testing.assert_frame_equal(model.predict(moved, folder=folder), there)


def test_a_loose_table_of_signals_needs_the_name_of_its_modality():
    model, manifest = released("signals"), RELEASED / "inputs/signals/manifest.csv"
    skin = manifest.parent / pd.read_csv(manifest)["skin"][0]
    for given in skin, [pd.read_csv(skin)]:
        with pytest.raises(InputError, match=r"could be .*skin.*Say which it is"):
            model.predict(given)
    named = model.predict(f"skin={skin}")
    assert named["modalities_used"].tolist() == ["skin"]
    indexed = pd.read_csv(skin, index_col=0)
    pd.testing.assert_frame_equal(model.predict({"skin": indexed}), named.assign(id="1"))
    for given in (np.zeros((500, 2)), 100), {"skin": (np.zeros(500), 100)}:
        with pytest.raises(InputError, match="an array has no names"):
            model.predict(given)


NEW = ["new/people.csv", "audio=new/audio/features.csv", "video=new/video/features.csv"]


def test_evaluate_scores_new_rows_that_reuse_ids_from_the_tables_that_it_is_given(twins, here):
    right = f"{100 * accuracy(twins.predict(NEW)):.1f}"
    said = say("evaluate", "out/model", *NEW)
    assert f"people.csv {right}" in said
    assert "name the store that it was trained in" in said
    assert f"experiment.toml {right}" in say("evaluate", "out/model", "new/experiment.toml")
    shutil.copy("people.csv", "new/people.csv")
    said = say("evaluate", "out/model", *NEW, "--store", "store")
    assert f"people.csv {right}" in said
    assert "Training had annika, boris, chiara too" in said


def smuggle(resave=lambda rows: rows):
    """Two training rows, under the id and the name of somebody else."""
    rows = pd.read_csv("new/video/features.csv", index_col="id")
    rows.loc[[7, 9]] = pd.read_csv("video/features.csv", index_col="id").loc[[30, 31]].to_numpy()
    resave(rows).iloc[::-1, ::-1].to_csv("new/video/features.csv", sep=";")


def test_evaluate_knows_training_rows_under_other_names_without_the_store(here):
    smuggle()
    with pytest.raises(InputError, match="was trained on 7, 9, which"):
        say("evaluate", "out/model", *NEW)


def test_every_gate_knows_rounded_training_rows_under_other_names(here):
    frozen, store = "new/experiment.toml", ["--store", "store"]
    request = make_request("experiment.toml", store="store", promote_on=frozen)
    compare = ["models", "compare", "twins@1", "twins@1", "--on", frozen, *store]
    planned_run(request)
    assert "on 60 frozen samples" in say(*compare)
    smuggle(lambda rows: rows.round(3))
    for gate in (
        lambda: say("evaluate", "out/model", frozen, *store),
        lambda: say(*compare),
        lambda: planned_run(request),
    ):
        with pytest.raises(InputError, match=r"train(s|ed) on 7, 9, which"):
            gate()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"up": "Up"}, [], "has the label 'Up', and the model the class 'up'"),
        ({"dara": "p1", "emil": "P01"}, [], "holds 'P01' and 'p1'"),
        ({}, ["--set", "corpus.split=held"], r"corpus\.split: only corpus\.label"),
    ],
    ids=["label", "speaker", "setting"],
)
def test_evaluate_refuses_what_would_change_its_score_unnoticed(here, change, options, message):
    edit_table("new/people.csv", lambda rows: rows.replace(change))
    with pytest.raises(InputError, match=message):
        say("evaluate", "out/model", *NEW, *options)


def test_evaluate_normalises_by_its_own_groups_and_without_the_dropped_samples(tables):
    model, manifest = released("normalised"), tables / "manifest.csv"
    for path in tables.iterdir():
        edit_table(path, lambda rows: rows.assign(id="new " + rows["id"]))
    edit_table(manifest, lambda rows: rows.assign(speaker="one", label=[*"abcd" * 2]))
    kept = shutil.copy(manifest, tables / "kept.csv")
    edit_table(kept, lambda rows: rows[rows["label"] != "a"])
    edit_table(manifest, lambda rows: rows.assign(person="one", speaker=rows["label"]))
    scored, _ = evaluate(model, str(manifest), ["corpus.group=person", "corpus.drop=a"])
    np.testing.assert_allclose(scored.predictions["p_b"], model.predict(kept)["p_b"], atol=1e-6)


def test_a_frozen_set_without_ids_is_joined_to_its_table_by_its_files(here):
    for folder in here, here / "new":
        for table in "people.csv", "audio/features.csv":
            edit_table(folder / table, lambda rows: rows.assign(id=rows["id"] + ".csv"))
        edit_table(folder / "people.csv", lambda rows: rows.rename(columns={"id": "scores"}))
        for number in range(1, 61):
            write(
                folder / f"{number}.csv", f"a,b\n{number % 7},{len(folder.parts) + number / 97}\n"
            )
    per_clip = 'modalities.video={extractor="clip-table", column="scores"}'
    options = {"store": "store", "promote_on": "new/experiment.toml", "overrides": [per_clip]}
    job = planned_run(make_request("experiment.toml", **options))
    assert len(frozen_set(job.request.promote_on, job.plan.layout, job.resolver)) == 60


def test_a_released_model_still_refuses_its_training_rows(tmp_path):
    saved = RELEASED / "published"
    ids = json.loads(next(saved.glob("names/*left*/*/ids.json")).read_text())
    listed = pd.DataFrame({"id": ids[0], "speaker": ["s0"], "label": "a"})
    values = {f"{side}_{n}": 0.5 for side in ("left", "right") for n in range(4)}
    manifest = write(tmp_path / "rows.csv", listed.assign(**values).to_csv(index=False))
    with pytest.raises(InputError, match=f"was trained on {ids[0]}.*give new samples new ids"):
        say("evaluate", "study@1", manifest, "--store", saved)


def test_a_models_folder_confirms_no_guess_at_a_name(study, inline, tmp_path):
    def shared_files(folder):
        version = json.loads(say("artifacts", "show", "twins", "--store", folder / "store"))
        paths = [*Path(version["folder"]).rglob("*"), *(folder / "out/model").rglob("*")]
        return [(path.name, path.read_bytes()) for path in sorted(paths, key=lambda p: p.name)]

    inline(
        write_twins(tmp_path, ["ada", "bo", "cyril"], 0), tmp_path / "store", out=tmp_path / "out"
    )
    assert shared_files(tmp_path) == shared_files(study)
    assert json.loads(dict(shared_files(study))["model.json"])["format"] == 2
