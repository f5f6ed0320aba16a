"""How a flow comes by its job."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from uuid import UUID

from prefect import get_client
from prefect.runtime import flow_run

from paretofuse.tasks.claims import claimed
from paretofuse.tasks.job import Job
from paretofuse.tasks.requests import Request

J = TypeVar("J", bound=Job)

# The launcher plans first, so that bad input is refused before any server starts.
_planned: ContextVar[Job | None] = ContextVar("planned", default=None)


@contextmanager
def handed_to_flow(job: Job) -> Iterator[None]:
    token = _planned.set(job)
    try:
        yield
    finally:
        _planned.reset(token)


@contextmanager
def job_for(request: Request, kind: type[J]) -> Iterator[J]:
    """The job that the launcher has planned, or a new one if Prefect started the flow."""
    job = _planned.get()
    if not isinstance(job, kind):
        # The experiment's own name replaces this one, unless planning fails.
        _name_the_run(Path(getattr(request, "experiment", "predict")).stem)
        job = kind(request, is_deployed=True)
    with closing(job):
        job.flow_run = flow_run.id
        if job is _planned.get():  # the launcher holds its claims
            yield job
            return
        _name_the_run(job.name)
        with claimed(job):
            yield job


def _name_the_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(flow_run.id), name)
