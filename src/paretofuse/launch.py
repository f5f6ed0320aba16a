"""Starting a flow from a command or from Python, with the services that it needs."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pkgutil import resolve_name
from typing import Any

from paretofuse.report.files import check_writable
from paretofuse.report.result import Result
from paretofuse.services.server import server_for_run
from paretofuse.store import files
from paretofuse.tasks.job import Job, Request, handed_to_flow

PathLike = str | os.PathLike[str]


def run(
    experiment: PathLike,
    *,
    out: PathLike | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    progress: bool = True,
) -> Result:
    """Run an experiment file and write its results, as `paretofuse run` does.

    `overrides` maps dotted keys to values, or lists "KEY=VALUE" as `--set` takes them.
    """
    request = make_request(experiment, out, store, workers, scheduler, overrides)
    return _launch("paretofuse.flows.train:train", Job(request, show_progress=progress))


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
        if job.graph.pending(job.plan.targets, job.store):
            job.pool.start()
        with server.connected(), handed_to_flow(job):
            flow = resolve_name(flow_address).with_options(
                flow_run_name=lambda: job.plan.experiment.name
            )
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
