"""The command that audits a corpus and shows the plan."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

from typer import Context

from paretofuse.cli.options import Experiment, Overrides, StoreUrl, Workers
from paretofuse.errors import Problems

if TYPE_CHECKING:
    from paretofuse.audit.findings import Audit
    from paretofuse.tasks.job import TrainJob


def check(
    context: Context,
    experiment: Experiment = None,
    store: StoreUrl = None,
    workers: Workers = None,
    overrides: Overrides = None,
) -> None:
    """Audit the data and show the plan, without running it."""
    from paretofuse.cli import audit_text, plan_text
    from paretofuse.launch import checked
    from paretofuse.tasks.job import SweepJob

    problems, job = Problems(), None
    with problems.gathered(), closing(checked(**context.params)) as planned:
        job = planned
        pending, size = job.graph.pending(job.targets, job.store), job.pool.size()
    with problems.gathered():
        found = _audit(job, context.params)
        audit_text.print_audit(found)
        problems += found.problems
    problems.raise_any()
    assert job
    sweep = job.sweep if isinstance(job, SweepJob) else None
    plan_text.print_plan(job.layout, sweep.notices if sweep else job.plan.notices)
    plan_text.print_stages(job.graph.behind(job.targets), pending, size)
    if sweep:
        plan_text.print_sweep(sweep, pending, size)


def _audit(job: "TrainJob | None", options: dict[str, Any]) -> "Audit":
    """Even with no plan, for the counts often explain why there is none."""
    from joblib import cpu_count

    from paretofuse.audit.findings import audit
    from paretofuse.experiment.loading import validate
    from paretofuse.launch import make_request
    from paretofuse.report.progress import track
    from paretofuse.store.artifacts import Store
    from paretofuse.tasks.job import SweepJob

    request = make_request(**options)
    if isinstance(job, SweepJob):
        experiment = job.sweep.first
    else:
        experiment = validate(request.document(), request.experiment)
    store, threads = Store.at(request.store), request.workers or cpu_count()
    return audit(experiment, request.experiment, store, threads, track)
