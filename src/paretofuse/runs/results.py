"""The end of a run: loading its result, publishing it, promoting it and writing its report."""

from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from paretofuse.engine.graph import Key
from paretofuse.errors import CannotPublishError, InputError, format_list
from paretofuse.pipeline.plan import DatasetPlan, Plan
from paretofuse.registry import publishing
from paretofuse.registry.frozen_set import promote_if_no_worse
from paretofuse.registry.publishing import Publishable, model_folder
from paretofuse.registry.training import Training
from paretofuse.report.content import Section
from paretofuse.report.outline import outline
from paretofuse.report.output import notebook, write_results
from paretofuse.results.result import Result
from paretofuse.results.work import Publication, Work, step_times
from paretofuse.runs.plans import frozen_set
from paretofuse.runs.predictions import extract_clips
from paretofuse.runs.requests import ExtractRequest, TrainRequest
from paretofuse.runs.run import Run
from paretofuse.store.registry import Registry

AnyResult = TypeVar("AnyResult", bound=Result)


def load_result(run: Run[TrainRequest, Plan], out: str) -> Result:
    """Load the values of a finished run's outputs."""
    return result_of(run, run.plan, out)


def result_of(
    run: Run[TrainRequest, Any], plan: Plan, out: str, also: Iterable[Key] = ()
) -> Result:
    """Load a finished plan's outputs. The work behind the stages in `also` counts as its own."""
    keys, log = plan.output_keys, run.executor.log
    values = run.executor.read(plan.graph, keys, lambda: {k: run.store.load(k) for k in keys})
    stages = [
        each for each in plan.graph.with_ancestors([*keys, *also]) if each.key not in log.failures
    ]
    return Result(
        plan, values, Work.of(stages, log.computed, len(log.extracted_ids)), out, notebook
    )


def publish_datasets(run: Run[ExtractRequest, DatasetPlan]) -> Publication:
    """Publish each modality's dataset as a version."""
    return _publish(run, publishing.datasets(run.plan.name, run.plan.layout))


def publish(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Give the result's datasets, members, fusion and model their names and versions."""
    return result.updated(publication=_publish(run, publishing.of_result(result)))


def promote(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Move @production to the new model, if the request has a frozen set on which it does well."""
    if not (run.request.promote_on and result.publication.versions):
        return result
    registry, name = Registry(run.store), f"{result.name}/model"
    new = registry.history(name).find(str(result.publication.versions[name]))
    try:
        frozen = frozen_set(run.request.promote_on, result.plan.layout, run.resolver)
        extract = partial(extract_clips, run)
        promoted, why = promote_if_no_worse(registry, new, frozen, result.metric, extract)
    except InputError as error:  # the frozen set has changed since the run began
        promoted, why = False, f"{new} is not promoted. {error}"
    old = result.publication
    return result.updated(publication=Publication(old.versions, promoted, [*old.text, why]))


def write_report(run: Run[TrainRequest, Any], result: AnyResult) -> tuple[AnyResult, list[Section]]:
    """Write the output folder. Return the finished result, and the report's sections."""
    executor, layout = run.executor, result.plan.layout
    stages = layout.graph.with_ancestors([*result.plan.output_keys, *result.choice_keys])
    times = step_times(run.store, stages, executor.log.computed, executor.monitor.run_id)
    result = result.updated(times=times)
    datasets = layout.datasets.values()
    training = executor.read(layout.graph, datasets, partial(Training.of, layout, run.store))
    sections = outline(result)
    diverted, notices = write_results(result, sections, model_folder(result, training))
    return result.updated(diverted=diverted, folder_notices=notices), sections


def _publish(run: Run[Any, Any], items: Iterable[Publishable]) -> Publication:
    listed, graph, registry = list(items), run.plan.graph, Registry(run.store)
    keys, run_id = [item.key for item in listed], run.executor.monitor.run_id
    try:
        done = [
            run.executor.read(graph, keys, partial(item.publish, registry, graph, run_id))
            for item in listed
        ]
    except CannotPublishError as error:
        return Publication(text=[f"Nothing is published. {error}"])
    new = [str(version) for version, is_new in done if is_new]
    text = (
        f"Published {format_list(new[::-1], most=6)}."
        if new
        else f"No new version: {done[-1][0]} is the latest."
    )
    return Publication({version.name: version.number for version, _ in done}, text=[text])
