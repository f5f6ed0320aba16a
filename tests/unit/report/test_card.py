"""The report and the model card say which columns the model reads, and what it holds."""

import json
from pathlib import Path

import pandas as pd

from tests.support import table_experiment

TELLING = {"left_0", "left_1", "right_0", "right_1"}


def card_of(result):
    folder = Path(result.out, "model")
    return json.loads((folder / "model.json").read_text()), (folder / "README.md").read_text()


def test_the_columns_that_tell_the_class_are_the_most_influential(auto):
    table, (card, readme) = pd.read_csv(Path(auto.out, "tables/columns.csv")), card_of(auto)
    assert len(table) == 12
    assert set(table.column[:4]) == TELLING
    assert table.influence[3] > 2 * table.influence[4]
    assert [each["column"] for each in card["influential_columns"]] == table.column[:10].tolist()
    assert card["columns"]["left"] == {"count": 6, "names": [f"left_{n}" for n in range(6)]}
    assert "6 columns of right: right_0, right_1" in Path(auto.out, "report.html").read_text()
    assert r"6 columns of right: right\_0, right\_1" in readme
    assert "holds training rows" not in readme + card["training_data"]


def test_a_wide_models_card_is_short_and_says_that_it_holds_training_rows(tmp_path, inline):
    member = {"inputs": ["left"], "learner": "KNeighborsClassifier"}
    result = inline(table_experiment(tmp_path, 3, 8, width=300), overrides={"members.near": member})
    table, (card, readme) = pd.read_csv(Path(result.out, "tables/columns.csv")), card_of(result)
    assert (len(table), table.influence.count()) == (300, 20)
    assert (card["columns"]["left"]["count"], len(card["columns"]["left"]["names"])) == (300, 100)
    assert "and 200 more" in readme
    assert card["training_data"].startswith("This model holds training rows: near (KNeighbors")
    assert card["training_data"] in readme
