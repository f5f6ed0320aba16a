"""What an earlier version wrote still opens. A folder in `formats` is never written again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.store import codec, documents
from paretofuse.store.artifacts import Store
from paretofuse.store.audit import audit
from paretofuse.store.registry import Registry
from paretofuse.versions.training import Training
from tests.support import cli, say

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(params=range(1, documents.FORMAT + 1))
def saved(request, tmp_path):
    """A store with one model of generated tables, some rows of them, and what it said of those."""
    return shutil.copytree(FORMATS / str(request.param), tmp_path / "saved")


def test_a_fresh_process_predicts_what_was_predicted_then(saved):
    store, out = saved / "store", saved / "now.csv"
    ran = cli("predict", "kept@production", saved / "rows.csv", "--store", store, "--out", out)
    assert ran.returncode == 0, ran.stderr
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(saved / "then.csv"), atol=1e-5)


@pytest.mark.filterwarnings("ignore:The model was trained with")
def test_its_versions_lineage_and_cache_entries_are_whole(saved):
    registry = Registry(store := Store(str(saved / "store")))
    found = audit(registry, mend=False)
    assert (found.n_versions, found.n_records, found.damaged) == (2, 1, [])
    assert "Read left" in say("artifacts", "lineage", "kept", "--store", store.url)
    dataset = registry.resolve("kept/left")
    assert store.read(dataset.about["key"])[codec.ARRAYS] == dataset.read(codec.ARRAYS)
    model = load_model(registry.resolve("kept").folder)
    assert (model.classes, len(Training.behind(model).rows)) == ([*"abcd"], 36)
