"""The command that audits a corpus and shows the plan."""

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
    from paretofuse.api.launch import open_check
    from paretofuse.audit.warnings import describe
    from paretofuse.cli import audit_text, plan_text
    from paretofuse.pipeline.sweep import Sweep
    from paretofuse.runs.claims import name_claim

    problems = Problems()
    with open_check(**context.params) as run:
        with problems.gathered():
            plan = run.plan
            name_claim(run).check()
            pending, size = plan.graph.pending(plan.targets, run.store), run.executor.pool.size()
        # The data are described even if they are refused, for the counts often explain why.
        with problems.gathered():
            settings = run.request.read_experiment() if problems else plan.experiment
            audit_text.print_audit(describe(settings, run.auditor), bool(problems))
    problems.raise_any()
    plan_text.print_plan(plan.layout, plan.notices)
    plan_text.print_stages(plan.graph.behind(plan.targets), pending, size)
    if isinstance(plan, Sweep):
        plan_text.print_sweep(plan, pending, size)
