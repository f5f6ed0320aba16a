"""The sweep flow: many variants of an experiment, and an honest choice among them."""

from prefect import flow
from prefect.runtime import flow_run

from paretofuse.report.sweep_result import SweepResult
from paretofuse.tasks.cells import build_winner, score_cells
from paretofuse.tasks.job import Request, SweepJob, job_for
from paretofuse.tasks.results import report
from paretofuse.tasks.schedule import mending_damage


@flow(name="sweep", persist_result=False)
def sweep(request: Request) -> SweepResult:
    """Score every cell, choose one within each outer fold, and train the winner on everything."""
    with job_for(request, SweepJob, flow_run.id) as job:
        result = mending_damage(lambda: build_winner(job, score_cells(job)))
        report(job, result)
    return result
