"""The start of every flow: turning its request into a planned run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.runtime import flow_run

from paretofuse.audit.auditor import Auditor
from paretofuse.inputs.resolver import Resolver
from paretofuse.runs.claims import claimed
from paretofuse.runs.run import P, R, Run
from paretofuse.tasks.steps import PrefectMonitor

_prepared: ContextVar[tuple[Run[Any, Any], str] | None] = ContextVar("prepared", default=None)


@contextmanager
def already_prepared(run: Run[Any, Any], out: str) -> Iterator[None]:
    """Offer a planned run to a flow with the same request, so that it need not plan again.

    The commands plan first, in order to refuse bad input before any server starts.
    """
    token = _prepared.set((run, out))
    try:
        yield
    finally:
        _prepared.reset(token)


@contextmanager
def start_run(
    request: R, planner: Callable[[R, Resolver, Auditor], P]
) -> Iterator[tuple[Run[R, P], str]]:
    """Read a request's files, audit them and plan the work. Bad input is refused here.

    Parameters
    ----------
    request : the flow's parameter.
    planner : turns the request into a graph of stages, such as `plan_training`.

    Yields
    ------
    run : the plan and its executor, whose steps become tasks of the current flow run.
    out : the folder or file for the results, which is reserved until the block ends.
    """
    with ExitStack() as stack:
        run, out = _prepared.get() or (None, "")
        if run is None or (run.request, run.planner) != (request, planner):
            # The experiment's own name replaces this one, unless planning fails.
            _name_flow_run(Path(getattr(request, "experiment", "predict")).stem)
            run = stack.enter_context(Run(request, planner))
            _name_flow_run(run.plan.name)
            out = stack.enter_context(claimed(run, unattended_id=flow_run.id))
        run.executor.monitor = PrefectMonitor(flow_run.id)
        # Before the flow waits for its tasks, so that an interrupted one stops at once.
        stack.callback(run.executor.pool.close)
        yield run, out


def _name_flow_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(UUID(flow_run.id), name)
