"""Prefect tasks that hand a finished run to people: files, and artifacts in the UI."""

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from paretofuse.experiment.graph import resolve
from paretofuse.report.files import write_results
from paretofuse.report.markdown import artifacts
from paretofuse.report.result import Result, Work
from paretofuse.report.sections import sections
from paretofuse.tasks.job import Job


def load_result(job: Job) -> Result:
    stages = job.graph.behind(job.plan.targets)
    work = Work(
        stages_computed=len(job.computed),
        stages_cached=len(stages) - len(job.computed),
        clips_extracted=len(job.extracted_rows),
    )
    return Result(job.plan, resolve(job.plan.results, job.store.load), stages, work, job.out)


@task(name="report", task_run_name="Write the report", cache_policy=NO_CACHE, persist_result=False)
def report(job: Job, result: Result) -> None:
    job.n_tasks += 1
    content = sections(result)
    write_results(result, content)
    for key, markdown in artifacts(result.name, content).items():
        create_markdown_artifact(markdown, key=key)
