"""`init` on a manifest that the user already has."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paretofuse.errors import InputError
from tests.support import edit_table, say, table_experiment, write

ROWS = list(product(("007", "008", "009"), ("glad", "low"), "12"))


def listing(make, header, name="list.csv"):
    make(f"{n}.wav" for n in range(len(ROWS)))
    rows = pd.DataFrame([[f"{n}.wav", *row] for n, row in enumerate(ROWS)], columns=header)
    path = Path("corpus", name)
    rows.to_excel(path, index=False) if name.endswith("xlsx") else rows.to_csv(
        path, sep=";", index=False
    )
    return path


@pytest.mark.parametrize("name", ["manifest.csv", "Manifest.xlsx"])
def test_a_folders_manifest_is_used_and_the_speaker_column_is_named(make, init, name):
    listing(make, ["Recording", "Subject ID", "Diagnosis", "Site"], name)
    said, document, new_manifest = init()
    assert new_manifest is None
    assert document["corpus"] == {
        "manifest": f"corpus/{name}",
        "label": "diagnosis",
        "group": "subject_id",
        "covariates": ["site"],
    }
    assert document["modalities"]["compare"]["column"] == "recording"
    assert "3 from the column `subject_id`, by its name (--group names another): 007, 008" in said


@pytest.mark.parametrize(
    ("header", "question"),
    [
        (["file", "group", "label", "take"], "nothing says who is in each clip"),
        (["file", "speaker", "label", "actor"], "speaker, actor in list.csv to hold out"),
        (["file", "speaker", "label", "emotion"], "label, emotion in list.csv to predict"),
    ],
)
def test_an_unclear_column_is_asked_for(make, init, header, question):
    path = listing(make, header)
    with pytest.raises(InputError, match=question):
        init(corpus=path)
    _, document, _ = init("--group", header[1].upper(), "--label", "label", corpus=path)
    assert document["corpus"]["group"] == header[1]


def test_a_table_beside_unknown_names_is_offered_as_the_manifest(make, init):
    listing(make, ["file", "speaker", "label", "take"])
    with pytest.raises(InputError, match=r"paretofuse init corpus/list\.csv"):
        init()


def test_a_manifest_whose_files_are_nowhere_is_refused(make, init):
    path = listing(make, ["file", "speaker", "label", "take"])
    write(path, path.read_text().replace(".wav", "-gone.wav"))
    with pytest.raises(InputError, match="Paths start at the manifest's folder"):
        init(corpus=path)
    assert not Path("experiment.toml").exists()


def test_bare_file_names_are_found_in_another_folder(make, init):
    path = listing(make, ["FileName", "SpkrID", "EmoClass", "take"])
    Path("corpus").rename("Audios")
    moved = write(Path("Labels/list.csv"), Path("Audios", path.name).read_text())
    said, document, _ = init("--label", "EmoClass", corpus=moved)
    assert (document["corpus"]["folder"], document["corpus"]["group"]) == ("Audios", "spkrid")
    assert "Found 12 samples" in said

    shutil.copytree("Audios", "Denoised")
    with pytest.raises(InputError, match="Name the right one with --folder"):
        say("init", moved, "--label", "EmoClass", "--name", "clean")
    say("init", moved, "--label", "EmoClass", "--name", "clean", "--folder", "Denoised")
    assert 'folder = "Denoised"' in Path("clean.toml").read_text()


@pytest.mark.parametrize("corpus", ["corpus", "corpus/metadata.jsonl"])
def test_hugging_faces_metadata_is_the_manifest(make, init, corpus):
    path = listing(make, ["file_name", "speaker_id", "label", "take"])
    rows = pd.read_csv(path, sep=";", dtype=str)
    rows.to_json("corpus/metadata.jsonl", orient="records", lines=True)
    said, document, _ = init(corpus=corpus)
    assert document["corpus"]["manifest"] == "corpus/metadata.jsonl"
    assert "007, 008, 009" in said


def test_metadata_without_labels_leaves_them_to_the_names(make, init):
    names = [f"{who}a01{mood}a.wav" for who, mood in product(("03", "08", "09"), "WF")]
    make(names)
    write(Path("corpus/metadata.csv"), "file_name,text\n" + "".join(f"{n},hi\n" for n in names))
    assert set(init()[2].emotion) == {"anger", "happiness"}


@pytest.mark.parametrize("times", [("start", "end"), ("onset", "offset"), ("start_ms", "stop_ms")])
def test_a_time_is_never_suggested_as_the_label(make, init, times):
    path = listing(make, ["file", "speaker", "mood", "take"])
    rows = pd.read_csv(path, sep=";").assign(**{times[0]: 0, times[1]: [0.05, 0.08] * 6})
    rows.to_csv(path, index=False)
    with pytest.raises(InputError, match=r"which of mood in(.|\n)*--label mood$"):
        init(corpus=path)
    rows.drop(columns="mood").to_csv(path, index=False)
    with pytest.raises(InputError, match="looks like a label"):
        init(corpus=path)


def test_a_name_that_another_project_has_is_not_chosen(init, monkeypatch):
    table_experiment(Path("features"))
    taken = {"features", f"{Path.cwd().name}-features"}
    monkeypatch.setattr(
        "paretofuse.discovery.project.is_taken", lambda _, name, *rest: name in taken
    )
    assert init(corpus="features")[1]["name"] == "features-2"


def test_a_code_for_the_label_is_not_taken_for_a_feature(init, rng):
    table = pd.DataFrame(ROWS, columns=["speaker", "label", "take"])
    table = table.assign(code=np.where(table.label == "low", 3, 5), pitch=rng.random(len(table)))
    _, document, _ = init(corpus=write(Path("all.csv"), table.to_csv(index=False)))
    assert document["modalities"]["features"]["exclude"] == ["code", "take"]
    assert "0 cached" in say("check", "--store", "store")


def test_a_faulty_table_beside_a_manifest_is_named_with_its_fault(init):
    table_experiment(Path("corpus"))
    edit_table("corpus/right.csv", lambda table: table.assign(id="x" + table.id))
    said, document, _ = init()
    assert list(document["modalities"]) == ["left"]
    assert f"Not used as a modality: {Path.cwd()}/corpus/right.csv" in said


def test_tables_beside_a_manifest_are_its_modalities(init):
    table_experiment(Path("corpus"))
    write(Path("corpus/notes.csv"), "a,b\n1,2\n")
    edit_table("corpus/left.csv", lambda table: table.assign(code=table.index % 4))
    assert init()[1]["modalities"] == {
        "left": {"extractor": "table", "path": "corpus/left.csv", "exclude": ["code"]},
        "right": {"extractor": "table", "path": "corpus/right.csv"},
    }
