"""Loading a finished run, and handing it to people as files and as artifacts in the UI."""

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from paretofuse.experiment.graph import Key, resolve
from paretofuse.report.files import write_results
from paretofuse.report.markdown import artifacts
from paretofuse.report.result import Result, Work
from paretofuse.report.sections import sections
from paretofuse.tasks.job import Job, TrainJob


def load_result(job: TrainJob) -> Result:
    values = resolve(job.plan.results, job.store.load)
    return Result(job.plan, values, work_behind(job, job.targets), job.out)


def work_behind(job: Job, targets: list[Key]) -> Work:
    stages = [stage for stage in job.graph.behind(targets) if stage.key not in job.failures]
    return Work.of(stages, job.computed, len(job.extracted_ids))


@task(name="report", task_run_name="Write the report", cache_policy=NO_CACHE, persist_result=False)
def report(job: Job, result: Result) -> None:
    job.n_tasks += 1
    content = sections(result)
    write_results(result, content)
    for key, description, markdown in artifacts(result.name, content):
        create_markdown_artifact(markdown, key=key, description=description)
