"""The predict flow: label a batch of samples on a cluster."""

import pandas as pd
from prefect import flow

from paretofuse.tasks.job import PredictJob
from paretofuse.tasks.predictions import deliver, label_inputs
from paretofuse.tasks.requests import PredictRequest
from paretofuse.tasks.schedule import persevering
from paretofuse.tasks.start import job_for


@flow(name="predict", persist_result=False)
def predict(request: PredictRequest) -> pd.DataFrame:
    """Extract the clips that the store has not seen, and label them all."""
    with job_for(request, PredictJob) as job:
        table = persevering(job, lambda: label_inputs(job))
        deliver(job, table)
    return table
