"""The experiment file as editors and word processors save it."""

import pandas as pd
import pytest

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from paretofuse.experiment.loading import read_document
from tests.support import TABLE_EXPERIMENT, planned_run, table_experiment, write
from tests.unit.corpus.formats import SAVERS

TEXT = TABLE_EXPERIMENT.replace('"tables"', '"Ärger"')


def read(tmp_path, data):
    return read_document(str(write(tmp_path / "study.toml", data)))


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_its_encoding_and_line_ends_change_nothing(tmp_path, encoding, ending):
    assert read(tmp_path, TEXT.replace("\n", ending).encode(encoding)) == read(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.replace('"baseline"', "“baseline”"), "line 3.*curly quotes"),
        (TEXT.replace("recipe =", "recipe\N{NO-BREAK SPACE}="), "line 3.*no-break"),
        (TEXT.replace("left.csv", r"C:\data\left.csv"), "line 5.*backslash"),
        (TEXT.replace("right.csv", r"data\right.csv"), r"modalities\.right\.path.*backslash"),
        (TEXT.encode("cp1252"), "line 2 is not UTF-8"),
    ],
    ids=["quotes", "space", "no escape", "an escape by chance", "old encoding"],
)
def test_what_cannot_be_read_is_named_with_its_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, data)


def test_a_manifest_in_a_workbook_behind_a_windows_path_gives_the_same_stages(tmp_path):
    def keys(experiment):
        return set(
            planned_run(make_request(experiment, store=tmp_path / "store")).plan.graph.stages
        )

    experiment = table_experiment(tmp_path)
    before = keys(experiment)
    rows = pd.read_csv(tmp_path / "manifest.csv", dtype=str).sample(frac=1, random_state=0)
    write(tmp_path / "my data" / "m.xlsx", SAVERS["xlsx"](rows.rename(columns=str.upper)))
    write(experiment, TABLE_EXPERIMENT.replace('"manifest.csv"', r"'my data\m.xlsx'"))
    assert keys(experiment) == before
