"""The predict flow: label a batch of samples on a cluster."""

import pandas as pd
from prefect import flow

from paretofuse.runs.plans import plan_prediction
from paretofuse.runs.predictions import label_samples
from paretofuse.runs.requests import PredictRequest
from paretofuse.tasks.results import write_predictions
from paretofuse.tasks.start import start_run


@flow(name="predict", persist_result=False)
def predict(request: PredictRequest) -> pd.DataFrame:
    """Label samples with a trained model, extracting only the clips that the store has not seen.

    Parameters
    ----------
    request : the model, its inputs, and the CSV file to write.

    Returns
    -------
    DataFrame : a row for each sample, with its predicted class and each class's probability.
    """
    with start_run(request, plan_prediction) as (run, out):
        run.extract()
        table = label_samples(run)
        write_predictions(run, table, out)
        return table
