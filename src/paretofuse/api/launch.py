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
    """The options of `run` and `sweep`, which `run` describes."""

    out: PathLike | None
    store: PathLike | None
    workers: int | None
    scheduler: str | None
    cluster: PathLike | None
    max_bad: float
    time_limit: float
    promote_on: PathLike | None
    overrides: Mapping[str, Any] | Iterable[str]


def run(experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]) -> Result:
    """Train a model from an experiment file, score it on held-out groups, and write the results.

    This is what `paretofuse run` does. It starts a Prefect server and Dask workers unless you name
    running ones, and computes only the stages that the store lacks.

    Parameters
    ----------
    experiment : the path or URL of the experiment file.
    progress : whether to show progress on the standard error stream.
    out : the folder for the report, the predictions and the model. The default is "out".
    store : the folder or s3:// URL of the cache and the versions. The default is
        PARETOFUSE_STORE, or a store in the home folder.
    workers : the number of local Dask workers. The default is one for each core.
    scheduler : the address of a running Dask scheduler, to use in place of local workers.
    cluster : a cluster file, to start the workers on SLURM or Kubernetes.
    max_bad : the share of samples that may be left out for a missing or unreadable file. The
        default is 0.
    time_limit : the seconds after which one Dask task counts as hung. The default is 7200.
    promote_on : the manifest of a frozen set. The new model becomes @production if it does no
        worse on that set than the present one.
    overrides : changes to the experiment file, as a dict by dotted key or as "KEY=VALUE" strings.

    Returns
    -------
    Result : the held-out scores and predictions, and where the files were written.

    Raises
    ------
    ParetofuseError : if the input is bad or a service fails. The message says what to do.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklearn.datasets import load_wine
    >>> wines = load_wine(as_frame=True)
    >>> wines.data.to_csv("chemistry.csv", index_label="id")
    >>> wines.target.rename("label").to_csv("manifest.csv", index_label="id")
    >>> _ = Path("wine.toml").write_text('''
    ... recipe = "baseline"
    ... corpus = { manifest = "manifest.csv", label = "label", group = "none" }
    ... modalities.chemistry = { extractor = "table", path = "chemistry.csv" }
    ... ''')
    >>> result = run("wine.toml", store="store", progress=False)
    >>> result.uar > 0.9, len(result.predictions)
    (True, 178)
    """
    request = make_request(experiment, **options)
    with open_run(request, plan_training, progress) as opened:
        return start("train", opened)


def sweep(
    experiment: PathLike, *, progress: bool = True, **options: Unpack[Options]
) -> SweepResult:
    """Compare the variants that an experiment file's [sweep] lists, and train the best one.

    This is what `paretofuse sweep` does. Each outer fold chooses a variant without seeing its test
    groups, so the score covers the choice too. The parameters are those of `run`.

    Returns
    -------
    SweepResult : the winner's `Result`, with each variant's score and each fold's choice.

    Examples
    --------
    With the files of the example of `run`:

    >>> grid = {"sweep": {"learners.logistic.c": [0.01, 1.0]}}
    >>> result = sweep("wine.toml", store="store", out="swept", overrides=grid, progress=False)
    >>> len(result.cells)
    2
    """
    request = make_request(experiment, **options)
    with open_run(request, plan_sweep, progress) as opened:
        return start("sweep", opened)


def open_run(
    request: R,
    planner: Callable[[R, Resolver, Auditor], P],
    show_progress: bool = True,
    only_check: bool = False,
) -> Run[R, P]:
    """Return a run on Dask for a request. It is planned when its `plan` is first read."""
    return Run(request, planner, dask_executor(request, show_progress), only_check)


def open_check(**options: Any) -> Run[TrainRequest, Any]:
    """Return the run that `run` or `sweep` would start, set to audit it and compute nothing."""
    request = make_request(**options)
    planner: Any = plan_sweep if request.document().get("sweep") else plan_training
    return open_run(request, planner, only_check=True)


def make_request(experiment: PathLike, **options: Any) -> TrainRequest:
    """Return the request to train an experiment with these options."""
    return request_of(TrainRequest, experiment=experiment, **options)


def request_of(kind: type[R], **options: Any) -> R:
    """Return a validated request of this kind, with its paths made absolute.

    Somebody is there to read the error, so by default no bad clip is left out.
    """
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
            if plan.output_keys and not run.store.record(plan.output_keys[-1]):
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
    """Write a Python value as TOML, the form in which a request holds its overrides."""
    if isinstance(value, Mapping):
        pairs = (f"{_as_toml(key)} = {_as_toml(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    """Convert a path or a NumPy number to a value that JSON can hold."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item()
