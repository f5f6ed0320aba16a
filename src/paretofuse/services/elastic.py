"""A Dask cluster on SLURM or Kubernetes, which grows with a run's work and ends with the run."""

from collections.abc import Iterator
from contextlib import contextmanager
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
    kind: Literal["slurm", "kubernetes"] = Field(description='Write "slurm" or "kubernetes".')
    minimum: int = Field(0, ge=0)
    maximum: int = Field(ge=1, description="It is the most workers to ask for.")
    options: dict[str, Any] = Field({})

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.minimum > self.maximum:
            raise ValueError("minimum is above maximum. Lower it.")
        return self


def read_cluster_file(url: str) -> ClusterFile:
    cluster = parse(ClusterFile, read_toml(url, "cluster file"), url)
    if isinstance(spec := cluster.options.get("custom_cluster_spec"), str):
        cluster.options["custom_cluster_spec"] = files.locate(spec, url)
    return cluster


@contextmanager
def elastic_cluster(file: ClusterFile) -> Iterator[Any]:
    try:
        kind = resolve_name(CLASSES[file.kind])
    except ImportError:
        raise InputError(
            f'A {file.kind} cluster needs an extra. In the clone, run pip install ".[{file.kind}]".'
        ) from None
    home().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="cluster-", dir=home()) as shared:
        options = _slurm_options(file.options, shared) if file.kind == "slurm" else file.options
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
                _submit_first_jobs(cluster, max(file.minimum, 1))
            adaptivity = SLURM_ADAPTIVITY if file.kind == "slurm" else {}
            cluster.adapt(minimum=file.minimum, maximum=file.maximum, **adaptivity)
            yield cluster


def _slurm_options(options: dict[str, Any], shared: str) -> dict[str, Any]:
    """Whoever reaches a scheduler can run code, so it has TLS, with certificates for this run."""
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if "interface" not in options:
        scheduler["host"] = "127.0.0.1"
    cores = options.get("cores", 1)
    defaults = {"cores": cores, "processes": cores, "shared_temp_directory": shared}
    ours = {
        "scheduler_options": scheduler | options.get("scheduler_options", {}),
        "worker_extra_args": [
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *options.get("worker_extra_args", ()),
        ],
        "security": True,
        "protocol": "tls://",
    }
    return defaults | options | ours


def _submit_first_jobs(cluster: Any, workers: int) -> None:
    """Scaling would only log that sbatch refuses the job, and try again for ever."""

    async def submit() -> None:
        cluster.scale(workers)
        await cluster

    try:
        cluster.sync(submit)
    except (RuntimeError, OSError) as error:
        raise ServiceError(f"SLURM refuses the workers' job: {error}") from None
