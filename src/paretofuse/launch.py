"""Starting a flow from a command or from Python, with the services that it needs."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pkgutil import resolve_name
from typing import Any, TypedDict, Unpack

from paretofuse.report.files import check_writable
from paretofuse.report.result import Result
from paretofuse.report.sweep_result import SweepResult
from paretofuse.services.server import server_for_run
from paretofuse.store import files
from paretofuse.tasks.job import Job, Request, SweepJob, TrainJob, handed_to_flow

PathLike = str | os.PathLike[str]


class Options(TypedDict, total=False):
    out: PathLike | None
    store: PathLike | None
    workers: int | None
    scheduler: str | None
    overrides: Mapping[str, Any] | Iterable[str]  # by dotted key, or "KEY=VALUE" as for --set


def run(experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]) -> Result:
    """Run an experiment file and write its results, as `paretofuse run` does."""
    job = TrainJob(make_request(experiment, **options), show_progress=progress)
    return _launch("paretofuse.flows.train:train", job)


def sweep(
    experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]
) -> SweepResult:
    """Run an experiment file's [sweep] and write its results, as `paretofuse sweep` does."""
    job = SweepJob(make_request(experiment, **options), show_progress=progress)
    return _launch("paretofuse.flows.sweep:sweep", job)


def make_request(
    experiment: PathLike,
    out: PathLike | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
) -> Request:
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={_as_toml(value)}" for key, value in overrides.items()]
    return Request(
        experiment=files.locate(experiment),
        overrides=[overrides] if isinstance(overrides, str) else list(overrides),
        out=None if out is None else files.locate(out),
        store=None if store is None else files.locate(store),
        workers=workers,
        scheduler=scheduler,
    )


def _launch(flow_address: str, job: Job) -> Any:
    check_writable(job.out)
    with server_for_run() as server, closing(job):
        job.progress.say("Starting Prefect" if server.is_ours else "Connecting to Prefect")
        if not job.store.record(job.targets[-1]):  # there is work, so let the workers start now
            job.pool.start()
        with server.connected(), handed_to_flow(job):
            flow = resolve_name(flow_address).with_options(flow_run_name=lambda: job.name)
            try:
                return flow(job.request)
            finally:
                server.wait_for_record(job.flow_run, job.n_tasks)


def _as_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_as_toml(key)} = {_as_toml(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item()
