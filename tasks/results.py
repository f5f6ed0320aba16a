"""Loading a finished run, and handing it to people as files and as artifacts in the UI."""

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from paretofuse.experiment.graph import Key, resolve
from paretofuse.report.content import Section
from paretofuse.report.files import write_results
from paretofuse.report.markdown import artifacts
from paretofuse.report.outline import outline
from paretofuse.report.result import Result
from paretofuse.report.times import step_times
from paretofuse.report.work import Work
from paretofuse.tasks.job import Job, TrainJob
from paretofuse.tasks.schedule import build
from paretofuse.tasks.steps import visible
from paretofuse.versions.publishing import model_folder
from paretofuse.versions.training import Training


def build_result(job: TrainJob) -> Result:
    build(job, job.targets)
    values = resolve(job.plan.results, job.store.load)
    return Result(job.plan, values, work_behind(job, job.targets), job.out)


def work_behind(job: Job, targets: list[Key]) -> Work:
    stages = [stage for stage in job.graph.behind(targets) if stage.key not in job.failures]
    return Work.of(stages, job.computed, len(job.extracted_ids))


@visible("Write the report")
def report(job: TrainJob, result: Result) -> None:
    stages = job.graph.behind([*result.plan.targets, *job.choices])
    result.times = step_times(job.store, stages, job.computed, job.flow_run)
    content = outline(result)
    training = Training.of(job.graph, result.plan.layout, job.store)
    write_results(result, content, model_folder(result, training))
    show(result.name, content)
    get_run_logger().info(f"UAR {result.uar:.1%}. {result.work.clips_extracted} clips extracted.")


def show(name: str, content: list[Section]) -> None:
    for key, description, markdown in artifacts(name, content):
        create_markdown_artifact(markdown, key=key, description=description)
