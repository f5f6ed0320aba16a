"""Claiming what a run will write to before it starts: its name, and its output folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from paretofuse.pipeline.sweep import Sweep
from paretofuse.registry.ownership import NameClaim
from paretofuse.report.folder import RUN_FILES, Folder, claimed_folder
from paretofuse.report.naming import folder_name
from paretofuse.report.output import SWEEP_FILES
from paretofuse.runs.requests import ExtractRequest, PredictRequest, TrainRequest
from paretofuse.runs.run import Run
from paretofuse.store import files


def name_claim(run: Run[Any, Any]) -> NameClaim:
    """Return the claim of a run of an experiment on that experiment's name."""
    return NameClaim(run.store, run.plan.name, run.request.base_url, run.plan.layout)


@contextmanager
def claimed(run: Run[Any, Any], unattended_id: str | None = None) -> Iterator[str]:
    """Claim the experiment's name in the store, and its output folder until the block ends.

    It yields where the run's results go, or "" if it writes none. A run that Prefect started has
    an `unattended_id`. Its results go to the store by default, since nobody knows its working
    folder, and it waits for a folder that is in use.
    """
    request, name, out = run.request, run.plan.name, ""
    in_store = unattended_id and f"{run.store.url}/results/{folder_name(name)}"
    with ExitStack() as held:
        if isinstance(request, TrainRequest):
            folder = claimed_folder(request.out or in_store, name, _paths(run), bool(unattended_id))
            out = held.enter_context(folder)
        elif isinstance(request, PredictRequest) and (request.out or in_store):
            out = files.locate(request.out or f"{in_store}/predictions/{unattended_id}.csv")
        if isinstance(request, ExtractRequest):
            name_claim(run).make()
        yield out


def check_before_serving(run: Run[Any, Any], will_write: bool) -> None:
    """Claim the name, and refuse now a folder that every scheduled run would refuse."""
    if will_write and run.request.out:
        Folder(files.folder(run.request.out)).require_free(run.plan.name, _paths(run))
    name_claim(run).make()


def _paths(run: Run[Any, Any]) -> tuple[str, ...]:
    return SWEEP_FILES if isinstance(run.plan, Sweep) else RUN_FILES
