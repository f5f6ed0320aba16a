"""Starting a flow from a command or from Python, with the services that it needs."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pkgutil import resolve_name
from typing import Any, TypedDict, TypeVar, Unpack

from pydantic import ValidationError

from paretofuse.errors import InputError
from paretofuse.report.result import Result
from paretofuse.report.sweep_result import SweepResult
from paretofuse.services.server import server_for_run
from paretofuse.store import files
from paretofuse.tasks.claims import claimed, name_claim
from paretofuse.tasks.job import Job, SweepJob, TrainJob
from paretofuse.tasks.requests import Request, TrainRequest

PathLike = str | os.PathLike[str]
R = TypeVar("R", bound=Request)

LOCATIONS = "experiment", "out", "store", "cluster", "promote_on", "folder"


class Options(TypedDict, total=False):
    out: PathLike | None
    store: PathLike | None
    workers: int | None
    scheduler: str | None
    cluster: PathLike | None
    max_bad: float
    time_limit: float
    promote_on: PathLike | None
    overrides: Mapping[str, Any] | Iterable[str]  # by dotted key, or "KEY=VALUE" as for --set


def run(experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]) -> Result:
    """Run an experiment file and write its results, as `paretofuse run` does."""
    return start("train", TrainJob(make_request(experiment, **options), show_progress=progress))


def sweep(
    experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]
) -> SweepResult:
    """Run an experiment file's [sweep] and write its results, as `paretofuse sweep` does."""
    return start("sweep", SweepJob(make_request(experiment, **options), show_progress=progress))


def checked(**options: Any) -> TrainJob:
    """The job that `run` or `sweep` would start, with every new file looked at."""
    request = make_request(**options)
    kind = SweepJob if request.document().get("sweep") else TrainJob
    job = kind(request, show_progress=True, only_check=True)
    with ExitStack() as on_error:
        on_error.callback(job.close)
        name_claim(job).check()
        on_error.pop_all()
    return job


def make_request(experiment: PathLike, **options: Any) -> TrainRequest:
    return request_of(TrainRequest, experiment=experiment, **options)


def request_of(kind: type[R], **options: Any) -> R:
    """With absolute paths. Somebody is watching, so by default no bad clip is passed over."""
    fields: dict[str, Any] = {"max_bad": 0}
    fields |= {name: value for name, value in options.items() if value is not None}
    fields |= {name: files.locate(fields[name]) for name in LOCATIONS if name in fields}
    if isinstance(overrides := fields.get("overrides"), Mapping):
        fields["overrides"] = [f"{key}={_as_toml(value)}" for key, value in overrides.items()]
    elif isinstance(overrides, str):
        fields["overrides"] = [overrides]
    try:
        return kind(**fields)
    except ValidationError as error:
        raise InputError(
            *(f"{each['loc'][0]}: {each['msg']}." for each in error.errors())
        ) from None


def start(flow_name: str, job: Job) -> Any:
    """Run a planned job as a flow, on a Prefect server that is found or started."""
    with closing(job), claimed(job):
        job.lease.hold(())  # a store that cannot be written is named before anything starts
        with server_for_run() as server:
            job.progress.say("Starting Prefect" if server.is_ours else "Connecting to Prefect")
            if job.targets and not job.store.record(job.targets[-1]):
                job.pool.start()  # there is work, so let the workers start now
            with server.connected():
                from paretofuse.tasks.start import handed_to_flow

                flow = resolve_name(f"paretofuse.flows.{flow_name}:{flow_name}")
                try:
                    with handed_to_flow(job):
                        return flow.with_options(flow_run_name=lambda: job.name)(job.request)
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
