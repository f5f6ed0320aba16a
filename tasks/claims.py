"""Claiming what a job will write to before it starts: its name, its folder and its deployments."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from paretofuse.report.files import SWEEP_FILES
from paretofuse.report.folder import RUN_FILES, Folder, claimed_folder
from paretofuse.report.naming import slug
from paretofuse.store import files
from paretofuse.store.claims import Claims
from paretofuse.tasks.job import ExtractJob, Job, SweepJob, TrainJob
from paretofuse.versions.ownership import NameClaim

PROJECT_TAG = "project-"


def name_claim(job: ExtractJob) -> NameClaim:
    url = files.locate(job.request.experiment)
    return NameClaim(job.store, job.name, url, job.graph, job.layout)


@contextmanager
def claimed(job: Job) -> Iterator[None]:
    """Claim the job's name for good, and its output folder for as long as it runs."""
    with ExitStack() as held:
        if isinstance(job, TrainJob):
            asked, paths = job.request.out or job.results_in_store, _paths(job)
            is_unattended = job.results_in_store is not None  # so it waits for its turn
            job.out = held.enter_context(claimed_folder(asked, job.name, paths, is_unattended))
        if isinstance(job, ExtractJob):
            name_claim(job).make()
        yield


def check_before_serving(job: ExtractJob) -> None:
    """Claim the name, and refuse now a folder that every scheduled run would refuse."""
    if isinstance(job, TrainJob) and job.request.out:
        Folder(files.folder(job.request.out)).require_free(job.name, _paths(job))
    name_claim(job).make()


def _paths(job: TrainJob) -> tuple[str, ...]:
    return SWEEP_FILES if isinstance(job, SweepJob) else RUN_FILES


def deployment_identity(job: ExtractJob) -> tuple[str, str]:
    """The name and the tag for a job's deployments, on the Prefect server that is connected.

    If another project's deployments have the experiment's name, ours get a suffix.
    """
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName

    project, plain = Claims(job.store, job.name).project(), slug(job.name)
    tag, suffixed = PROJECT_TAG + project, f"{plain}-{project}"
    named = DeploymentFilter(name=DeploymentFilterName(any_=[plain, suffixed]))
    with get_client(sync_client=True) as client:
        existing = client.read_deployments(deployment_filter=named)

    def is_ours(tags: list[str], request: dict[str, str]) -> bool:
        if any(each.startswith(PROJECT_TAG) for each in tags):
            return tag in tags
        experiment = job.request.experiment  # `predict` has none
        same_file = request.get("experiment", experiment) == experiment
        return same_file and request.get("store") == job.store.url

    is_free = all(
        each.name == plain and is_ours(each.tags, each.parameters.get("request", {}))
        for each in existing
    )
    return plain if is_free else suffixed, tag
