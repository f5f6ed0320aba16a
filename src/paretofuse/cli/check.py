"""The command that audits a corpus and shows the plan."""

from contextlib import closing

from typer import Context

from paretofuse.cli.options import Experiment, Overrides, StoreUrl, Workers
from paretofuse.errors import Problems


def check(
    context: Context,
    experiment: Experiment = None,
    store: StoreUrl = None,
    workers: Workers = None,
    overrides: Overrides = None,
) -> None:
    """Audit the data and show the plan, without running it."""
    from paretofuse.audit.warnings import describe
    from paretofuse.cli import audit_text, plan_text
    from paretofuse.launch import checked, make_request
    from paretofuse.tasks.job import InspectionJob, SweepJob

    problems, job = Problems(), None
    with problems.gathered(), closing(checked(**context.params)) as planned:
        job = planned
        pending, size = job.graph.pending(job.targets, job.store), job.pool.size()
    # The data are described even if they are refused, for the counts often explain why.
    with problems.gathered():
        request = make_request(**context.params)
        with closing(job or InspectionJob(request, show_progress=True, only_check=True)) as own:
            audit_text.print_audit(describe(own.experiment, own.auditor), bool(problems))
    problems.raise_any()
    assert job
    sweep = job.sweep if isinstance(job, SweepJob) else None
    plan_text.print_plan(job.layout, sweep.notices if sweep else job.plan.notices)
    plan_text.print_stages(job.graph.behind(job.targets), pending, size)
    if sweep:
        plan_text.print_sweep(sweep, pending, size)
