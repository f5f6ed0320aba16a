"""The sweep flow: score many variants of an experiment, called cells, and train the best."""

from prefect import flow

from paretofuse.results.sweep import SweepResult
from paretofuse.runs.plans import plan_sweep
from paretofuse.runs.requests import TrainRequest
from paretofuse.runs.sweeps import choose_cells, score_cells, train_winner
from paretofuse.tasks.results import promote, publish, write_report
from paretofuse.tasks.start import start_run


@flow(name="sweep", persist_result=False)
def sweep(request: TrainRequest) -> SweepResult:
    """Score every cell, choose one within each outer fold, and train the winner on all samples.

    Parameters
    ----------
    request : an experiment file with a [sweep] table, and where to compute, store and write.

    Returns
    -------
    SweepResult : the winner's result, with each cell's score and each fold's choice.
    """
    with start_run(request, plan_sweep) as (run, out):
        remaining = run.extract(title="All cells", keep_going=True)  # a failure costs only its cell
        cells = score_cells(run, remaining)
        choices = choose_cells(run, cells)
        result = train_winner(run, cells, choices, out)

        result = publish(run, result)
        result = promote(run, result)
        return write_report(run, result)
