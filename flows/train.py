"""The main flow: from an experiment file to a scored, versioned model."""

from prefect import flow

from paretofuse.engine.graph import Phase
from paretofuse.results.result import Result
from paretofuse.runs.plans import plan_training
from paretofuse.runs.requests import TrainRequest
from paretofuse.runs.results import load_result
from paretofuse.tasks.results import promote, publish, write_report
from paretofuse.tasks.start import start_run


@flow(name="train", persist_result=False)
def train(request: TrainRequest) -> Result:
    """Extract, search, fit, fuse, score and publish, computing only what the store lacks.

    Parameters
    ----------
    request : the experiment file, and where to compute, store and write.

    Returns
    -------
    Result : the held-out scores and predictions, and the versions that were published.
    """
    with start_run(request, plan_training) as (run, out):
        remaining = run.extract()  # features from the new clips; it returns the other stages
        remaining.finish(Phase.PREPARE)  # folds that keep speakers apart, and scaling within each
        remaining.finish(Phase.SEARCH)  # Pareto searches for features and networks
        remaining.finish(Phase.FIT)  # every classifier of the ensemble, in every fold
        remaining.finish(Phase.FUSE)  # the fusion rule, on their out-of-fold probabilities
        remaining.finish(Phase.SCORE)  # the model and its baselines, on the outer folds

        result = load_result(run, out)
        result = publish(run, result)
        result = promote(run, result)
        return write_report(run, result)
