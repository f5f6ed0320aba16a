"""`init` on a manifest that the user already has."""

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
    listing(make, ["file", "speaker", "label", "take"], "metadata.csv")
    with pytest.raises(InputError, match=r"paretofuse init corpus/metadata\.csv"):
        init()


def test_a_manifest_whose_files_are_elsewhere_is_refused(make, init):
    moved = listing(make, ["file", "speaker", "label", "take"]).rename("list.csv")
    with pytest.raises(InputError, match="Paths start at the manifest's folder"):
        init(corpus=moved)
    assert not Path("experiment.toml").exists()


def test_a_code_for_the_label_is_not_taken_for_a_feature(init, rng):
    table = pd.DataFrame(ROWS, columns=["speaker", "label", "take"])
    table = table.assign(code=np.where(table.label == "low", 3, 5), pitch=rng.random(len(table)))
    _, document, _ = init(corpus=write(Path("all.csv"), table.to_csv(index=False)))
    assert document["modalities"]["features"]["exclude"] == ["code", "take"]
    assert "0 cached" in say("check", "--store", "store")


def test_tables_beside_a_manifest_are_its_modalities(init):
    table_experiment(Path("corpus"))
    write(Path("corpus/notes.csv"), "a,b\n1,2\n")
    edit_table("corpus/left.csv", lambda table: table.assign(code=table.index % 4))
    assert init()[1]["modalities"] == {
        "left": {"extractor": "table", "path": "corpus/left.csv", "exclude": ["code"]},
        "right": {"extractor": "table", "path": "corpus/right.csv"},
    }
