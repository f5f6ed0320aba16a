"""The sweep flow: many variants of an experiment, and an honest choice among them."""

from prefect import flow

from paretofuse.report.result import Result
from paretofuse.tasks.cells import build_winner, score_cells
from paretofuse.tasks.job import SweepJob
from paretofuse.tasks.requests import TrainRequest
from paretofuse.tasks.results import report
from paretofuse.tasks.schedule import persevering
from paretofuse.tasks.start import job_for
from paretofuse.tasks.versions import promote, publish


@flow(name="sweep", persist_result=False)
def sweep(request: TrainRequest) -> Result:
    """Score every cell, choose one within each outer fold, and train the winner on everything."""
    with job_for(request, SweepJob) as job:
        result = persevering(job, lambda: publish(job, build_winner(job, score_cells(job))))
        promote(job, result)
        report(job, result)
    return result
