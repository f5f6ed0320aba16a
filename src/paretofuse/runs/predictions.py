"""Labelling many samples, whose clips go through the same workers and cache as a corpus's."""

import warnings
from typing import Any

import pandas as pd

from paretofuse.model.inputs import Inputs
from paretofuse.model.predictor import Model
from paretofuse.report.content import Section, Table
from paretofuse.report.score_sections import left_out_sections
from paretofuse.report.spreadsheet import write_predictions
from paretofuse.runs.plans import PredictionPlan, plan_clips
from paretofuse.runs.requests import PredictRequest
from paretofuse.runs.run import Run
from paretofuse.values import Dataset

PredictionRun = Run[PredictRequest, PredictionPlan]
NOTES = "notes"  # the key, in a table's `attrs`, of what its reader should be told


def label_samples(run: PredictionRun) -> pd.DataFrame:
    """Label the samples, whose clips have been extracted."""
    plan = run.plan
    with warnings.catch_warnings(record=True) as raised:
        table = plan.model.predict_gathered(plan.inputs, _load_datasets(run, plan))
    table.attrs[NOTES] = [*plan.left_out.values(), *(str(warning.message) for warning in raised)]
    return table


def deliver(run: PredictionRun, table: pd.DataFrame, out: str) -> list[Section]:
    """Write the predictions to `out`, if that is given, and return a summary of them."""
    plan = run.plan
    text = [f"{plan.model.version or run.request.model} labelled {len(plan.inputs.clips)} samples."]
    if out:
        write_predictions(out, table)
        text.append(f"The predictions are in {out}")
    counts = table["predicted"].replace("", "no decision").value_counts()
    rows = [[str(name), str(count)] for name, count in counts.items()]
    header = ["Class", f"{plan.model.target.output_noun.capitalize()}s"]
    summary = Section("Predictions", "predictions", text, table=Table(header, rows))
    return [summary, *left_out_sections(plan.left_out)]


def extract_clips(
    run: Run[Any, Any], model: Model, inputs: Inputs, manifest: str
) -> dict[str, Dataset]:
    """Extract further clips for a model, such as a frozen set's, with this run's executor."""
    plan = plan_clips(model, inputs, manifest, run.resolver)
    run.executor.start(plan.graph, plan.output_keys).finish()
    return _load_datasets(run, plan)


def _load_datasets(run: Run[Any, Any], plan: PredictionPlan) -> dict[str, Dataset]:
    return run.executor.read(
        plan.graph,
        plan.output_keys,
        lambda: {name: run.store.load(key) for name, key in plan.datasets.items()},
    )
