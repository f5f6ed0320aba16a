"""Running an experiment in this process, with no Prefect server and no Dask cluster."""

from typing import Unpack

from paretofuse.api.launch import Options, PathLike, make_request
from paretofuse.engine.executor import InlineExecutor
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult
from paretofuse.runs import results, sweeps
from paretofuse.runs.claims import claimed
from paretofuse.runs.plans import plan_sweep, plan_training
from paretofuse.runs.run import Run
from paretofuse.store.artifacts import Store


def run_inline(experiment: PathLike, **options: Unpack[Options]) -> Result:
    """Do what `paretofuse.run` does, with the same result, but start no service."""
    request = make_request(experiment, **options)
    executor = InlineExecutor(Store.at(request.store))
    with Run(request, plan_training, executor) as run, claimed(run) as out:
        run.extract().finish()
        result = results.publish(run, results.load_result(run, out))
        return results.write_report(run, results.promote(run, result))[0]


def sweep_inline(experiment: PathLike, **options: Unpack[Options]) -> SweepResult:
    """Do what `paretofuse.sweep` does, with the same result, but start no service."""
    request = make_request(experiment, **options)
    executor = InlineExecutor(Store.at(request.store))
    with Run(request, plan_sweep, executor) as run, claimed(run) as out:
        cells = sweeps.score_cells(run, run.extract(keep_going=True))
        winner = sweeps.train_winner(run, cells, sweeps.choose_cells(run, cells), out)
        return results.write_report(run, results.promote(run, results.publish(run, winner)))[0]
