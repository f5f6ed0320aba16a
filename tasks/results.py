"""The tasks at the end of a flow, which publish its results and show them in the Prefect UI."""

from typing import Any

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from paretofuse.pipeline.plan import DatasetPlan
from paretofuse.report.content import Section
from paretofuse.report.markdown import artifacts
from paretofuse.report.score_sections import left_out_sections
from paretofuse.results.work import Publication
from paretofuse.runs import predictions, results
from paretofuse.runs.requests import ExtractRequest, TrainRequest
from paretofuse.runs.results import AnyResult
from paretofuse.runs.run import Run
from paretofuse.tasks.steps import counted_task


@counted_task("Publish")
def publish_datasets(run: Run[ExtractRequest, DatasetPlan]) -> Publication:
    """Publish each modality's dataset as a version."""
    publication = results.publish_datasets(run)
    left_out = left_out_sections(run.plan.layout.corpus.left_out)
    _show(run.plan.name, [*left_out, Section("Published", "versions", publication.text)])
    get_run_logger().info(publication.text[-1])
    return publication


@counted_task("Publish")
def publish(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Publish the datasets, the members, the fusion and the model as versions."""
    result = results.publish(run, result)
    get_run_logger().info(result.publication.text[-1])
    return result


def promote(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Move the alias @production to the new model, if it does no worse on a fixed test set.

    The request's `promote_on` names that set, and without one nothing happens. This is a plain
    function, since the set's clips are extracted by tasks of their own.
    """
    result = results.promote(run, result)
    if run.request.promote_on and result.publication.versions:
        get_run_logger().info(result.publication.text[-1])
    return result


@counted_task("Write the report")
def write_report(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Write the output folder, and show the report as Prefect artifacts."""
    result, sections = results.write_report(run, result)
    _show(result.name, sections)
    score = f"{result.metric_label} {result.evaluation.scores[result.metric]:.1%}"
    get_run_logger().info(f"{score}. {result.work.clips_extracted} clips extracted.")
    return result


@counted_task("Write the predictions")
def write_predictions(run: predictions.PredictionRun, table: pd.DataFrame, out: str) -> None:
    """Write the predictions as a CSV file, and show their counts as a Prefect artifact."""
    _show(run.plan.name, predictions.deliver(run, table, out))


def _show(name: str, sections: list[Section]) -> None:
    """Show a report's sections as Markdown artifacts in the Prefect UI."""
    for key, description, markdown in artifacts(name, sections):
        create_markdown_artifact(markdown, key=key, description=description)
