"""The main flow: from an experiment file to a scored, versioned model."""

from prefect import flow

from paretofuse.report.result import Result
from paretofuse.tasks.job import TrainJob
from paretofuse.tasks.requests import TrainRequest
from paretofuse.tasks.results import build_result, report
from paretofuse.tasks.schedule import persevering
from paretofuse.tasks.start import job_for
from paretofuse.tasks.versions import promote, publish


@flow(name="train", persist_result=False)
def train(request: TrainRequest) -> Result:
    """Extract, search, fuse, score and publish, computing only what the store lacks."""
    with job_for(request, TrainJob) as job:
        result = persevering(job, lambda: publish(job, build_result(job)))
        promote(job, result)
        report(job, result)
    return result
