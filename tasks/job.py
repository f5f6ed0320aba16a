"""A request, and the job that it becomes once it is planned."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field

from paretofuse.errors import InputError
from paretofuse.experiment.graph import Key
from paretofuse.experiment.loading import Document, read_document, validate
from paretofuse.experiment.plan import Planner
from paretofuse.experiment.sources import Sources
from paretofuse.experiment.sweep import Sweep
from paretofuse.home import home
from paretofuse.report.files import output_folder
from paretofuse.report.progress import Progress, track
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.tasks.pool import Pool
from paretofuse.tracking import untracked


class Request(BaseModel):
    """A flow's parameters. Prefect shows them as a form, and keeps them with the run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    experiment: str = Field(description="The path or URL of the experiment file.")
    overrides: list[str] = Field([], description="KEY=VALUE changes to the experiment file.")
    out: str | None = Field(None, description="The folder for the results.")
    store: str | None = Field(None, description="The folder or s3:// URL of the artifacts.")
    workers: int | None = Field(None, description="Local Dask workers; one a core by default.")
    scheduler: str | None = Field(None, description="A Dask scheduler to use instead.")

    def document(self) -> Document:
        return read_document(files.locate(self.experiment), self.overrides)


class Job:
    """A graph with the means to run it, and a tally of what has been done."""

    def __init__(self, request: Request, *, show_progress: bool = False) -> None:
        if request.workers is not None and (request.scheduler or request.workers < 1):
            raise InputError("Give either --workers, at least 1, or --scheduler.")
        self.request = request
        self.store = Store(files.folder(request.store or home() / "store"))
        url = files.locate(request.experiment)
        planner = Planner(Sources(self.store, url, track if show_progress else untracked))
        self.graph = planner.graph
        self.name, self.targets = self._plan(planner, request.document(), url)
        self.out = output_folder(request.out, self.name)

        self.pool = Pool(request.scheduler, request.workers)
        self.progress = Progress(visible=show_progress)
        self.flow_run: str | None = None
        self.n_tasks = 0
        self.computed: set[Key] = set()
        self.failures: dict[Key, tuple[str, ...]] = {}  # with the stages that needed them
        self.extracted_ids: set[str] = set()

    def close(self) -> None:
        self.pool.close()
        self.progress.close()

    def _plan(self, planner: Planner, document: Document, url: str) -> tuple[str, list[Key]]:
        """Its name, and the stages that are known to be wanted before anything runs."""
        raise NotImplementedError


class TrainJob(Job):
    def _plan(self, planner: Planner, document: Document, url: str) -> tuple[str, list[Key]]:
        self.plan = planner.plan(validate(document, url))
        return self.plan.experiment.name, self.plan.targets


class SweepJob(Job):
    def _plan(self, planner: Planner, document: Document, url: str) -> tuple[str, list[Key]]:
        self.sweep = Sweep(planner, document, url)
        return self.sweep.first.name, [cell.key for cell in self.sweep.cells]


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


def job_for(request: Request, kind: type[J], flow_run: str) -> closing[J]:
    """The job that the launcher has planned, or a new one if Prefect started the flow."""
    planned = _planned.get()
    job = planned if isinstance(planned, kind) else kind(request)
    job.flow_run = flow_run
    return closing(job)
