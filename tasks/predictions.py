"""Labelling many samples: their clips go through the same fan-out and cache as a corpus's."""

import warnings

import pandas as pd

from paretofuse.experiment.graph import Key, resolve
from paretofuse.model.inputs import Inputs
from paretofuse.model.predictor import Model
from paretofuse.report.content import Section, Table
from paretofuse.report.sections import left_out_sections
from paretofuse.report.spreadsheet import write_predictions
from paretofuse.tasks.job import Job, PredictJob
from paretofuse.tasks.results import show
from paretofuse.tasks.schedule import build, mending_damage
from paretofuse.tasks.steps import visible
from paretofuse.values import Dataset


def extract_on_cluster(job: Job, model: Model, inputs: Inputs, manifest: str) -> dict[str, Dataset]:
    keys = job.sources.for_prediction(model.bundle, inputs, manifest)
    return mending_damage(lambda: _extracted(job, keys))


def _extracted(job: Job, keys: dict[str, Key]) -> dict[str, Dataset]:
    build(job, list(keys.values()))
    return resolve(keys, job.store.load)


def label_inputs(job: PredictJob) -> pd.DataFrame:
    with warnings.catch_warnings(record=True) as raised:
        table = job.model.label(job.inputs, _extracted(job, job.datasets))
    job.notes = [*job.left_out.values(), *(str(warning.message) for warning in raised)]
    return table


@visible("Write the predictions")
def deliver(job: PredictJob, table: pd.DataFrame) -> None:
    text = [f"{job.model.version or job.request.model} labelled {len(job.inputs.clips)} samples."]
    if job.out:
        write_predictions(job.out, table)
        text.append(f"The predictions are in {job.out}")
    counts = table["predicted"].replace("", "no decision").value_counts()
    rows = [[str(name), str(count)] for name, count in counts.items()]
    header = ["Class", "Events" if job.model.bundle.detector else "Samples"]
    summary = Section("Predictions", "predictions", text, table=Table(header, rows))
    show(job.name, [summary, *left_out_sections(job.left_out)])
