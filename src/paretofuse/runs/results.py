"""The end of a run: loading its result, publishing it, promoting it and writing its report."""

from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from paretofuse.engine.graph import Key, keys_in
from paretofuse.errors import CannotPublishError, InputError, some
from paretofuse.pipeline.plan import DatasetPlan, Plan
from paretofuse.report.content import Publication, Section
from paretofuse.report.files import write_results
from paretofuse.report.outline import outline
from paretofuse.report.result import Result
from paretofuse.report.times import step_times
from paretofuse.report.work import Work
from paretofuse.runs.plans import frozen_set
from paretofuse.runs.predictions import extract_clips
from paretofuse.runs.requests import ExtractRequest, TrainRequest
from paretofuse.runs.run import Run
from paretofuse.store.registry import Registry
from paretofuse.versions import publishing
from paretofuse.versions.promotion import promote_if_no_worse
from paretofuse.versions.publishing import Item, model_folder
from paretofuse.versions.training import Training

AnyResult = TypeVar("AnyResult", bound=Result)


def load_result(run: Run[TrainRequest, Plan], out: str) -> Result:
    plan = run.plan
    return Result(plan, load_outputs(run, plan), work_behind(run, plan.targets), out)


def load_outputs(run: Run[TrainRequest, Any], plan: Plan) -> dict[Key, Any]:
    keys = list(keys_in(plan.outputs))
    return run.executor.read(plan.graph, keys, lambda: {key: run.store.load(key) for key in keys})


def work_behind(run: Run[TrainRequest, Any], targets: list[Key]) -> Work:
    log = run.executor.log
    stages = [stage for stage in run.plan.graph.behind(targets) if stage.key not in log.failures]
    return Work.of(stages, log.computed, len(log.extracted_ids))


def publish_datasets(run: Run[ExtractRequest, DatasetPlan]) -> Publication:
    return _publish(run, publishing.datasets(run.plan.name, run.plan.layout))


def publish(run: Run[TrainRequest, Any], result: AnyResult) -> AnyResult:
    """Give the result's datasets, members, fusion and model their names and versions."""
    result.publication = _publish(run, publishing.of_result(result))
    return result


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
    result.publication.promoted = promoted
    result.publication.text.append(why)
    return result


def write_report(run: Run[TrainRequest, Any], result: AnyResult) -> tuple[AnyResult, list[Section]]:
    """Write the output folder. Return the finished result, and the report's sections."""
    executor, layout = run.executor, result.plan.layout
    stages = layout.graph.behind([*result.plan.targets, *result.choice_keys])
    result.times = step_times(run.store, stages, executor.log.computed, executor.monitor.run_id)
    datasets = layout.datasets.values()
    training = executor.read(layout.graph, datasets, partial(Training.of, layout, run.store))
    sections = outline(result)
    write_results(result, sections, model_folder(result, training))
    return result, sections


def _publish(run: Run[Any, Any], items: Iterable[Item]) -> Publication:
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
        f"Published {some(new[::-1], most=6)}."
        if new
        else f"No new version: {done[-1][0]} is the latest."
    )
    return Publication({version.name: version.number for version, _ in done}, text=[text])
