"""A Dask cluster on SLURM or Kubernetes, which grows with a run's work and ends with the run."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from paretofuse.components import Settings
from paretofuse.errors import InputError, ServiceError
from paretofuse.experiment.loading import parse, read_toml
from paretofuse.home import home
from paretofuse.store import files

CLASSES = {
    "slurm": "dask_jobqueue:SLURMCluster",
    "kubernetes": "dask_kubernetes.operator:KubeCluster",
}
# Ask for workers as soon as a second's work waits, and keep them through the gaps between steps.
SLURM_ADAPTIVITY = {"target_duration": "1s", "interval": "1s", "wait_count": 60}


class ClusterFile(Settings):
    """The settings in a cluster file."""

    kind: Literal["slurm", "kubernetes"] = Field(description='Write "slurm" or "kubernetes".')
    minimum: int = Field(0, ge=0)
    maximum: int = Field(ge=1, description="It is the most workers to ask for.")
    options: dict[str, Any] = Field({})

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.minimum > self.maximum:
            raise ValueError("minimum is above maximum. Lower it.")
        if self.kind == "slurm" and not {"interface", "memory"} <= self.options.keys():
            raise ValueError(
                "SLURM needs two [options]: the network interface that the nodes share, as in "
                'interface = "ib0", and a job\'s memory, as in memory = "4GB".'
            )
        return self


def read_cluster_file(url: str) -> ClusterFile:
    """Read and validate a cluster file."""
    cluster = parse(ClusterFile, read_toml(url, "cluster file"), url)
    if isinstance(spec := cluster.options.get("custom_cluster_spec"), str):
        cluster.options["custom_cluster_spec"] = files.locate(spec, url)
    return cluster


@contextmanager
def elastic_cluster(file: ClusterFile) -> Iterator[Any]:
    """Start the cluster that a file describes, and let it scale with the work."""
    try:
        kind = resolve_name(CLASSES[file.kind])
    except ImportError:
        raise InputError(
            f'A {file.kind} cluster needs an extra. In the clone, run pip install ".[{file.kind}]".'
        ) from None
    with ExitStack() as stack:
        options = _slurm_options(file.options, stack) if file.kind == "slurm" else file.options
        try:
            cluster = kind(**options)
        except Exception as error:
            cause = error.__cause__ or error
            raise ServiceError(
                f"The {file.kind} cluster did not start: {type(cause).__name__}: {cause}\n"
                "Check the cluster file's [options]."
            ) from None
        with cluster:
            if file.kind == "slurm":
                _test_submission(cluster.job_script())
            adaptivity = SLURM_ADAPTIVITY if file.kind == "slurm" else {}
            cluster.adapt(minimum=file.minimum, maximum=file.maximum, **adaptivity)
            yield cluster


def _slurm_options(options: dict[str, Any], stack: ExitStack) -> dict[str, Any]:
    """Add TLS to the user's options, with a certificate for this run, and close Dask's pages."""
    import dask.config

    from paretofuse.engine.services.cluster import (
        NO_SCHEDULER_PAGES,
        NO_WORKER_PAGES,
        create_security,
    )

    home().mkdir(mode=0o700, parents=True, exist_ok=True)  # the workers read the key from here
    shared = stack.enter_context(TemporaryDirectory(prefix="cluster-", dir=home()))
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    scheduler |= options.get("scheduler_options", {})
    if not scheduler["dashboard"]:
        stack.enter_context(dask.config.set(NO_SCHEDULER_PAGES))
    for name in NO_WORKER_PAGES.keys() - os.environ.keys():  # sbatch hands it on to each job
        os.environ[name] = NO_WORKER_PAGES[name]
        stack.callback(os.environ.pop, name, None)
    cores = options.get("cores", 1)
    defaults = {"cores": cores, "processes": cores}
    ours = {
        "scheduler_options": scheduler,
        "worker_extra_args": [
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *options.get("worker_extra_args", ()),
        ],
        "security": create_security(Path(shared)),
        "protocol": "tls://",
    }
    return defaults | options | ours


def _test_submission(script: str) -> None:
    """Raise an error if SLURM would refuse the job. Adaptive scaling would retry it for ever."""
    try:
        options: dict[str, Any] = {"input": script, "text": True, "capture_output": True}
        subprocess.run(["sbatch", "--test-only"], check=True, **options)
    except FileNotFoundError:
        raise ServiceError("There is no sbatch here. Run this on a SLURM login node.") from None
    except subprocess.CalledProcessError as error:
        raise ServiceError(
            f"SLURM refuses the workers' job: {error.stderr.strip()}\n"
            "Check the cluster file's [options]."
        ) from None
