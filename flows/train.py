"""The main flow: from an experiment file to a scored, deployable model."""

from prefect import flow
from prefect.runtime import flow_run

from paretofuse.report.result import Result
from paretofuse.tasks.job import Request, TrainJob, job_for
from paretofuse.tasks.results import load_result, report
from paretofuse.tasks.schedule import build, mending_damage


@flow(name="train", persist_result=False)
def train(request: Request) -> Result:
    """Extract, search, fuse and score, computing only what the store lacks."""
    with job_for(request, TrainJob, flow_run.id) as job:

        def build_and_load() -> Result:
            build(job, job.targets)
            return load_result(job)

        result = mending_damage(build_and_load)
        report(job, result)
    return result
