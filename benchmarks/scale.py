"""How busy the workers are: real ones, and simulated ones whose fits sleep."""

import logging
import shutil
import time
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import dask.config
import numpy as np
import pandas as pd
from distributed import Client, get_task_stream

from benchmarks.bench import CORES, seven_classes, timed
from paretofuse import run, sweep
from paretofuse.engine.services.child import child
from paretofuse.engine.services.cluster import local_cluster
from paretofuse.numerics import ONE_THREAD
from tests.support import free_port

SIZES, FOLDS = (8, 64, 256), 4
EXPERIMENT = """
corpus = { manifest = "table.csv", label = "label", group = "speaker", %s }
modalities.all = { extractor = "table", path = "table.csv", exclude = ["label", "speaker"] }
members.all = { inputs = ["all"], learner = "logistic", select = true }
"""


def write_experiment(folder, n_samples, n_features, one_search=False):
    """Each search gets `n_samples`: the other quarter is held out."""
    x, y = seven_classes(n_samples * FOLDS // (FOLDS - 1), n_features)
    speakers = np.arange(len(x)) % (3 * FOLDS)
    part = np.where(speakers % FOLDS, "train", "test") if one_search else speakers % FOLDS
    table = pd.DataFrame(x).add_prefix("f").assign(label=y, speaker=speakers, part=part)
    table.assign(part=table.part.map("{}".format if one_search else "fold {}".format)).to_csv(
        folder / "table.csv", index_label="id"
    )
    (folder / "scale.toml").write_text(EXPERIMENT % f'{"split" if one_search else "fold"} = "part"')
    shutil.rmtree(folder / "store", ignore_errors=True)
    return folder / "scale.toml"


@contextmanager
def simulated(folder, n_workers, n_samples):
    """The scheduler has a process of its own, as on a cluster."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    programs = [["distributed.cli.dask_scheduler", "--port", port, *loopback]]
    programs += [["benchmarks.simulated", address, n_workers // 2, 2 * n_samples]] * 2
    environment = ONE_THREAD | {"PYTHONPATH": ".", "DASK_TEMPORARY_DIRECTORY": str(folder)}
    with ExitStack() as stack:
        for number, words in enumerate(programs):
            stack.enter_context(child([*map(str, words)], environment, folder / f"{number}.log", 0))
        yield address


def measure(bench, name, n_workers, cluster, flow, experiment, cells=1):
    """From the call to its report. A simulated worker counts as busy only while a fit sleeps."""
    options = {"store": bench.scratch / "store", "out": bench.scratch / "out", "progress": False}
    overrides = {"sweep.seed": [*range(cells)]} if flow is sweep else {}
    with cluster as address, Client(address, timeout=60) as client:
        client.wait_for_workers(n_workers)
        for module in "device", "search.wrappers", "pipeline.members":  # as on a cluster in use
            client.run(exec, f"import paretofuse.{module}", {})
        start = time.process_time()
        with get_task_stream(client) as stream:
            seconds, _ = timed(flow, experiment, scheduler=address, overrides=overrides, **options)
        driver = time.process_time() - start
        slept = sum(client.run(lambda dask_worker: getattr(dask_worker, "slept", 0)).values())
    spans = (span for task in stream.data for span in task["startstops"])
    in_tasks = sum(span["stop"] - span["start"] for span in spans if span["action"] == "compute")
    busy = slept or in_tasks
    return {
        "Work": name,
        "Workers": n_workers,
        "Work, s": f"{busy:.0f}",
        "Time, s": f"{seconds:.1f}",
        "Busy": f"{busy / seconds / n_workers:.0%}",
        "In any task": f"{in_tasks / seconds / n_workers:.0%}",
        "Dask tasks": len(stream.data),
        "Driver's CPU, s": f"{driver:.1f}",
    }


@contextmanager
def real(n_workers):
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with local_cluster(n_workers) as cluster:
        certificate, key = cluster.security.tls_client_cert, cluster.security.tls_client_key
        tls = {"ca-file": certificate, "client.cert": certificate, "client.key": key}
        with dask.config.set({f"distributed.comm.tls.{name}": path for name, path in tls.items()}):
            yield cluster.address


def rows(bench):
    assert bench.server
    folder = bench.scratch
    if bench.wants(name := "A sweep, real workers"):
        yield measure(bench, name, CORES, real(CORES), sweep, write_experiment(folder, 360, 100), 8)
    for shape in (360, 100), (1800, 649):
        for size in SIZES:
            if bench.wants(f"{(name := 'One search on {} × {}'.format(*shape))} {size}"):
                experiment = write_experiment(folder, *shape, one_search=True)
                yield measure(bench, name, size, simulated(folder, size, shape[0]), run, experiment)
    in_driver = patch(
        "paretofuse.engine.searches.SearchRunner._runs_on_a_worker", return_value=False
    )
    sweeps = [  # with its cells for each worker
        ("A sweep", nullcontext(), 1, SIZES),
        ("Three times as long", nullcontext(), 3, [64]),
        ("A quarter of it, bred in the driver", in_driver, 1 / 4, SIZES),
    ]
    for name, placement, cells, sizes in sweeps:
        for size in (size for size in sizes if bench.wants(f"{name} {size}")):
            cluster, experiment = simulated(folder, size, 360), write_experiment(folder, 360, 100)
            with placement:
                yield measure(bench, name, size, cluster, sweep, experiment, int(size * cells))
