"""An undisturbed run, and the parts with which to disturb others."""

import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from paretofuse.store import files
from paretofuse.store.artifacts import Store
from tests.support import table_experiment, wait_for, write
from tests.system.faults.cluster import Cluster
from tests.system.faults.proxy import through_proxy
from tests.system.faults.saboteur import Orders

STUDY = """
name = "study"
recipe = "paper"
corpus = { manifest = "manifest.csv", label = "label", group = "speaker" }
modalities.left = { extractor = "table", path = "left.csv" }
modalities.right = { extractor = "table", path = "right.csv" }
search = { population = 60, generations = 10, epochs = 5 }
learners.pareto-ensemble = { hidden = [2, 17], epochs = [10, 25] }
evaluation.outer_folds = 2
"""


class Outcome(NamedTuple):
    predictions: bytes
    digests: dict  # of every stage's arrays and values, fronts and their histories included

    @classmethod
    def of(cls, store, out):
        store = Store(str(store))
        records = store.records(store.all_records())
        digests = {key: record["blobs"] for key, record in records.items() if "/" not in key}
        return cls(files.read(f"{out}/predictions.csv"), digests)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return write(table_experiment(folder, speakers=6, per_speaker=80, width=50), STUDY)


@pytest.fixture(scope="session")
def saboteur(tmp_path_factory):
    orders = Orders(tmp_path_factory.mktemp("orders"))
    orders.forget()
    return orders


@pytest.fixture
def orders(saboteur, oracle):
    saboteur.forget()
    yield saboteur
    saboteur.lift()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, saboteur, s3):
    """One worker, which obeys the saboteur. A test may add more, and then removes them."""
    environment = {
        "SABOTEUR": saboteur.folder,
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['tests.system.faults.saboteur']",
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": 0,  # each death costs seconds
    }
    with Cluster(tmp_path_factory.mktemp("cluster"), environment=environment) as cluster:
        yield cluster.start(n_workers=1)


@pytest.fixture
def second_worker(cluster):
    nanny = cluster.add_worker()
    wait_for(lambda: len(cluster.workers()) == 2, "the second worker")
    yield nanny
    if nanny in cluster.nannies:
        cluster.remove(nanny)


@pytest.fixture(scope="session")
def attempt(study, launch, cluster):
    """Run the study on that cluster."""

    def attempt(store, **options):
        result = launch(study, store, **{"scheduler": cluster.address} | options)
        return Outcome.of(store, result.out)

    return attempt


@pytest.fixture(scope="session")
def oracle(attempt, saboteur, tmp_path_factory):
    """The outcome of a serial, undisturbed run, and the log of its work."""
    saboteur.forget()
    outcome = attempt(Path(tmp_path_factory.mktemp("oracle"), uuid.uuid4().hex))
    return outcome, [(step, what) for step, what, _ in saboteur.log()]


@pytest.fixture
def proxy(s3):
    with through_proxy() as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def whole_batches(monkeypatch):
    """The log of work is by batch, so none is cut up for a worker that happens to be idle."""
    monkeypatch.setattr("paretofuse.engine.searches.SHORTEST_TASK_SECONDS", float("inf"))
