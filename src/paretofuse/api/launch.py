"""Starting a flow from a command or from Python, with the services that it needs."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pkgutil import resolve_name
from typing import Any, TypedDict, Unpack

from pydantic import ValidationError

from paretofuse.audit.auditor import Auditor
from paretofuse.engine.services.server import server_for_run
from paretofuse.errors import InputError
from paretofuse.inputs.resolver import Resolver
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult
from paretofuse.runs.claims import claimed
from paretofuse.runs.plans import plan_sweep, plan_training
from paretofuse.runs.requests import TrainRequest
from paretofuse.runs.run import P, R, Run, dask_executor
from paretofuse.store import files

PathLike = str | os.PathLike[str]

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
    request = make_request(experiment, **options)
    with open_run(request, plan_training, progress) as own:
        return start("train", own)


def sweep(
    experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]
) -> SweepResult:
    """Run an experiment file's [sweep] and write its results, as `paretofuse sweep` does."""
    request = make_request(experiment, **options)
    with open_run(request, plan_sweep, progress) as own:
        return start("sweep", own)


def open_run(
    request: R,
    planner: Callable[[R, Resolver, Auditor], P],
    show_progress: bool = True,
    only_check: bool = False,
) -> Run[R, P]:
    """Return a run on Dask that has yet to be planned."""
    return Run(request, planner, dask_executor(request, show_progress), only_check)


def open_check(**options: Any) -> Run[TrainRequest, Any]:
    """Return the run that `run` or `sweep` would start, set to look at every new file."""
    request = make_request(**options)
    planner: Any = plan_sweep if request.document().get("sweep") else plan_training
    return open_run(request, planner, only_check=True)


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


def start(flow_name: str, run: Run[Any, Any]) -> Any:
    """Plan a run, then carry it out as a flow, on a Prefect server that is found or started."""
    executor, plan = run.executor, run.plan
    with claimed(run) as out:
        executor.lease.hold(())  # a store that cannot be written is named before anything starts
        with server_for_run() as server:
            executor.progress.say("Starting Prefect" if server.is_ours else "Connecting to Prefect")
            if plan.targets and not run.store.record(plan.targets[-1]):
                executor.pool.start()  # there is work, so let the workers start now
            with server.connected():
                from paretofuse.tasks.start import already_prepared  # Prefect is slow to import

                flow = resolve_name(f"paretofuse.flows.{flow_name}:{flow_name}")
                before = executor.monitor
                try:
                    with already_prepared(run, out):
                        return flow.with_options(flow_run_name=lambda: plan.name)(run.request)
                finally:
                    executor.progress.close()
                    if (monitor := executor.monitor) is not before:
                        server.wait_for_record(monitor.run_id, monitor.n_steps)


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
