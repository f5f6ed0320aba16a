"""Workers that are not ours: over TLS, with a GPU, with other code, or from a queue."""

import os
import shutil
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, Security

import paretofuse
from paretofuse import home
from paretofuse.errors import InputError, ServiceError
from tests.support import alive, cli, table_experiment, write
from tests.system.faults.cluster import Cluster
from tests.system.faults.saboteur import Orders

# They stand in for SLURM's programs, and run a job's script on this machine.
SBATCH = """#!/bin/sh
[ -z "$REFUSE" ] || { echo "sbatch: error: invalid partition" >&2; exit 1; }
[ "$1" != --test-only ] || exit 0
cp "$1" "$JOBS/$$.sh"
setsid sh "$JOBS/$$.sh" >"$JOBS/$$.log" 2>&1 &
echo $! >>"$JOBS/started"
echo "Submitted batch job $!"
"""
SCANCEL = '#!/bin/bash\nkill -KILL -- "-$1"\n'
SLURM = """
kind = "slurm"
maximum = 2
options = { interface = "lo", memory = "4GB", queue = "short" }
"""


@pytest.fixture
def experiment(tmp_path):
    return table_experiment(tmp_path)


def wait_for_workers(cluster, number, **options):
    with Client(cluster.address, set_as_default=False, **options) as client:
        client.wait_for_workers(number, timeout=90)


def test_tls_lets_in_only_those_with_a_certificate(experiment, tmp_path, prefect_ui):
    made, tls = Security.temporary(), "DASK_DISTRIBUTED__COMM__TLS__"
    certificate, key = (
        write(tmp_path / "cert", made.tls_ca_file),
        write(tmp_path / "key", made.tls_client_key),
    )
    environment = {f"{tls}CA_FILE": certificate}
    for role in "SCHEDULER", "WORKER", "CLIENT":
        environment |= {f"{tls}{role}__CERT": certificate, f"{tls}{role}__KEY": key}
    with Cluster(tmp_path / "cluster", "tls", environment) as cluster:
        arguments = ["run", experiment, "--store", tmp_path / "store"]
        options = {"cwd": tmp_path, "PARETOFUSE_SCHEDULER": cluster.start(n_workers=1).address}
        refused = cli(*arguments, **options, **dict.fromkeys(environment, ""))
        assert (refused.returncode, "Traceback" in refused.stderr) == (1, False)
        assert "Name the certificates in Dask's distributed.comm.tls" in refused.stderr
        assert "Published" in cli(*arguments, **options, **environment).stdout


def test_torch_stages_go_to_the_gpu_worker_alone(experiment, launch, tmp_path):
    orders = Orders(write(tmp_path / "orders/log", "").parent)
    spy = {
        "SABOTEUR": orders.folder,
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['tests.system.faults.saboteur']",
    }
    with Cluster(tmp_path / "cluster", environment=spy) as cluster:
        nanny = cluster.start(n_workers=1).add_worker("--resources", "GPU=1")
        wait_for_workers(cluster, 2)
        launch(experiment, scheduler=cluster.address, overrides={"recipe": "paper"})
        on_gpu = {process.pid for process in nanny.children()}
    elsewhere = {step for step, _, pid in orders.log() if pid not in on_gpu}
    with_torch = {"fitness", "designs", "Train ensemble", "Cross-fit ensemble"}
    assert with_torch <= {step for step, _, _ in orders.log()}
    assert elsewhere
    assert not elsewhere & with_torch


def other_source(site):
    copy = shutil.copytree(Path(paretofuse.__file__).parent, site / "paretofuse")
    write(copy / "fusion/fixed.py", (copy / "fusion/fixed.py").read_text() + "\n# edited\n")


def other_library(site):
    write(site / "scikit_learn-0.1.dist-info/METADATA", "Name: scikit-learn\nVersion: 0.1\n")


def older_release(site):
    packages = "__init__", "engine/__init__", "engine/services/__init__"
    for module in *packages, "engine/services/child":
        source = Path(paretofuse.__file__).parent / f"{module}.py"
        write(site / f"paretofuse/{module}.py", source.read_text())


@pytest.mark.parametrize(
    ("install", "message"),
    [
        (other_source, "has another version of paretofuse"),
        (other_library, r"has another scikit-learn \(0\.1\)"),
        (older_release, "lacks a package, or has another version of it"),
    ],
)
def test_a_worker_with_other_code_is_refused(experiment, launch, tmp_path, install, message):
    install(tmp_path / "site")
    with Cluster(tmp_path / "cluster") as cluster:
        cluster.start(n_workers=0).add_worker("--no-nanny", PYTHONPATH=tmp_path / "site")
        with pytest.raises(ServiceError, match=message):
            launch(experiment, scheduler=cluster.address)


def test_a_worker_that_does_not_see_the_store_says_so(experiment, launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if not Path("/proc/self/cwd").exists():
        pytest.skip("needs a path that means another folder in each process")
    with pytest.raises(ServiceError, match="does not see the store /proc/self/cwd/store"):
        launch(experiment, "/proc/self/cwd/store")


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    for name, script in ("sbatch", SBATCH), ("scancel", SCANCEL):
        write(tmp_path / "jobs" / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'jobs'}:{os.environ['PATH']}")
    monkeypatch.setenv("JOBS", str(tmp_path / "jobs"))
    return write(tmp_path / "slurm.toml", SLURM)


def test_slurm_workers_come_with_the_run_and_go_with_it(experiment, slurm, tmp_path, prefect_ui):
    ran = cli("run", experiment, "--cluster", slurm, "--store", tmp_path / "store", cwd=tmp_path)
    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    script = next((tmp_path / "jobs").glob("*.sh")).read_text()
    assert "#SBATCH -p short" in script
    assert f"{sys.executable} -m distributed.cli.dask_worker tls://127.0.0.1:" in script
    pids = [int(pid) for pid in (tmp_path / "jobs/started").read_text().split()]
    assert 1 <= len(pids) <= 2
    assert not alive([psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)])
    assert not list(home.home().glob("cluster-*"))  # with the certificates


def test_a_job_that_slurm_refuses_ends_the_run(experiment, slurm, tmp_path, prefect_ui):
    ran = cli(
        "run", experiment, "--cluster", slurm, "--store", tmp_path / "store", cwd=tmp_path, REFUSE=1
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False), ran.stderr
    assert "invalid partition" in ran.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "slurm"\nmaximum = 2', "the network interface that the nodes share"),
        ('kind = "pbs"\nmaximum = 2', "kind: Input should be 'slurm' or 'kubernetes'"),
        ('kind = "kubernetes"\nmaximun = 2', "Did you mean 'maximum'"),
    ],
)
def test_a_bad_cluster_file_is_refused(experiment, launch, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        launch(experiment, scheduler=None, cluster=write(tmp_path / "cluster.toml", text))


def test_prefects_database_stays_off_a_network_disk(tmp_path, monkeypatch):
    mounts = {"/": "ext4", f"{tmp_path}/nfs": "nfs4", f"{tmp_path}/nfs/scratch": "xfs"}
    table = [SimpleNamespace(mountpoint=at, fstype=kind) for at, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for folder, stays in ("nfs-not/home", True), ("nfs/scratch/home", True), ("nfs/home", False):
        monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / folder))
        assert (home.local_home() == tmp_path / folder) == stays
    assert home.local_home().parent == tmp_path
    assert home.local_home().stat().st_mode & 0o077 == 0


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, launch, monkeypatch):
    monkeypatch.setattr("paretofuse.engine.dask.executor.CONNECT_LIMIT", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ServiceError, match=f"No Dask scheduler answers at {address}"):
            launch(table_experiment(tmp_path), scheduler=address)
