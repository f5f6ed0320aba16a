import numpy as np
import pytest

from tests.support import edit_table, table_experiment

LABELS = {
    "a": "<img src=http://127.0.0.1:9/x onerror=alert(1)></svg><script>alert(1)</script>",
    "b": "=1+1",
    "c": "$x^2$ | *and* [a](b) " + "long" * 40,
    "d": "怒り غضب Ärger",
}


@pytest.fixture(scope="session")
def labels():
    return list(LABELS.values())


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Each table tells one bit of the class. Two labels are wrong, and all are awkward text."""
    folder = tmp_path_factory.mktemp("report")
    experiment = table_experiment(folder)

    def relabel(rows):
        label = np.where(rows["id"].isin(["0000", "0040"]), "d", rows["label"])
        return rows.assign(label=label, speaker="who-" + rows["speaker"]).replace(LABELS)

    edit_table(folder / "manifest.csv", relabel)
    return experiment, folder / "store"


@pytest.fixture(scope="session")
def auto(study, inline):
    return inline(*study, overrides={"recipe": "auto", "name": "<b>A & B</b>"})
