"""Publishing what a run has made, and promoting its model."""

from collections.abc import Callable, Iterable
from functools import partial

from prefect import get_run_logger

from paretofuse.errors import CannotPublishError, some
from paretofuse.report.content import Publication, Section
from paretofuse.report.result import Result
from paretofuse.report.sections import left_out_sections
from paretofuse.store.registry import Registry
from paretofuse.tasks.job import ExtractJob, Job, TrainJob
from paretofuse.tasks.predictions import extract_on_cluster
from paretofuse.tasks.results import show
from paretofuse.tasks.schedule import build
from paretofuse.tasks.steps import visible
from paretofuse.versions import publishing
from paretofuse.versions.promotion import promote_if_no_worse
from paretofuse.versions.publishing import Item


def publish_datasets(job: ExtractJob) -> Publication:
    publication = _build_and_publish(job, publishing.datasets(job.name, job.layout))
    sections = left_out_sections(job.layout.corpus.left_out)
    show(job.name, [*sections, Section("Published", "versions", publication.text)])
    return publication


def publish(job: TrainJob, result: Result) -> Result:
    items = publishing.of_result(job.graph, result, job.choices)
    result.publication = _build_and_publish(job, items)
    return result


def promote(job: TrainJob, result: Result) -> None:
    if not (job.frozen and result.publication.versions):
        return
    registry, name = Registry(job.store), f"{job.name}/model"
    new = registry.history(name).find(str(result.publication.versions[name]))
    metric, extract = result.plan.experiment.evaluation.metric, partial(extract_on_cluster, job)
    promoted, why = promote_if_no_worse(registry, new, job.frozen, metric, extract=extract)
    result.publication.promoted = promoted
    result.publication.text.append(why)
    get_run_logger().info(why)


def _build_and_publish(job: Job, items: Iterable[Item]) -> Publication:
    items = list(items)
    build(job, [item.key for item in items])
    return _publish(job, lambda: items)  # as a list, Prefect would search it for futures


@visible("Publish")
def _publish(job: Job, items: Callable[[], list[Item]]) -> Publication:
    registry = Registry(job.store)
    try:
        done = [item.publish(registry, job.graph, job.flow_run) for item in items()]
    except CannotPublishError as error:
        return Publication(text=[f"Nothing is published. {error}"])
    new = [str(version) for version, is_new in done if is_new]
    text = (
        f"Published {some(new[::-1], most=6)}."
        if new
        else f"No new version: {done[-1][0]} is the latest."
    )
    get_run_logger().info(text)
    return Publication({version.name: version.number for version, _ in done}, text=[text])
