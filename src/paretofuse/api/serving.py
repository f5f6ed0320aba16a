"""One process that offers an experiment's flows in the Prefect UI, and runs one on a schedule."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pkgutil import resolve_name
from threading import Event, Thread
from typing import Any
from zoneinfo import ZoneInfo

from paretofuse.api.launch import open_run
from paretofuse.engine.services.local_server import LocalServer
from paretofuse.engine.services.server import server_for_run
from paretofuse.errors import InputError, ServiceError, suggest
from paretofuse.report.naming import slug
from paretofuse.runs.claims import check_before_serving
from paretofuse.runs.plans import plan_extraction, plan_sweep, plan_training
from paretofuse.runs.requests import ExtractRequest, Request, TrainRequest
from paretofuse.runs.run import Run
from paretofuse.store.claims import Claims
from paretofuse.store.registry import PRODUCTION

PLANNERS: dict[str, Any] = {"train": plan_training, "sweep": plan_sweep, "extract": plan_extraction}
PROJECT_TAG = "project-"
SECONDS_BETWEEN_POLLS = 3


def serve(
    request: TrainRequest,
    scheduled: str,
    cron: str | None,
    timezone: str | None,
    port: int,
    say: Callable[[str], None],
) -> None:
    """Offer an experiment's flows as Prefect deployments, until the process is interrupted.

    The experiment is planned first, so that bad input is refused now and not during the night.

    Parameters
    ----------
    request : the default parameters of each deployment.
    scheduled : the flow that `cron` starts: "train", "sweep" or "extract".
    cron : the schedule, or None to run only when somebody asks in the UI.
    timezone : the schedule's time zone, or None for this machine's.
    port : where to start the Prefect UI, if no server is running.
    say : shows a line to the user.
    """
    if scheduled not in PLANNERS:
        raise InputError(
            f"No flow called {scheduled!r} can be scheduled. {suggest(scheduled, PLANNERS)}"
        )
    with open_run(request, PLANNERS[scheduled]) as run:
        plan = run.plan
        run.executor.lease.hold(())
        check_before_serving(run, will_write=scheduled != "extract")
    request = request.model_copy(update={"store": run.store.url})
    parameters = {
        "train": request.model_dump(exclude_none=True),
        "sweep": request.model_dump(exclude_none=True),
        "extract": request.model_dump(exclude_none=True, include=set(ExtractRequest.model_fields)),
        "predict": request.model_dump(exclude_none=True, include=set(Request.model_fields))
        | {"model": f"{plan.name}@{PRODUCTION}", "inputs": [plan.layout.corpus.manifest.url]},
    }
    with server_for_run(ui_port=port) as server, server.connected():
        import prefect

        schedule = _schedule(cron, timezone)
        name, tag = deployment_identity(run)
        deployments = [
            _deployment(flow, name, tag, own, schedule if flow == scheduled else None)
            for flow, own in parameters.items()
        ]
        when = f"runs at {cron!r} ({schedule.timezone})" if schedule else "runs when you ask"
        say(f"{scheduled}/{name} {when}. Ctrl-C ends it.")
        own_ui = f"The Prefect UI is at {server.address.removesuffix('/api')}"
        say(server.local.directions() if server.local else own_ui)
        with _ending_with(server.local) if server.local else nullcontext():
            prefect.serve(
                *deployments, print_starting_message=False, query_seconds=SECONDS_BETWEEN_POLLS
            )


def deployment_identity(run: Run[Any, Any]) -> tuple[str, str]:
    """Return the name and the tag for a run's deployments on the connected Prefect server.

    If another project's deployments have the experiment's name, ours get a suffix.
    """
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName

    project, plain = Claims(run.store, run.plan.name).project(), slug(run.plan.name)
    tag, suffixed = PROJECT_TAG + project, f"{plain}-{project}"
    named = DeploymentFilter(name=DeploymentFilterName(any_=[plain, suffixed]))
    with get_client(sync_client=True) as client:
        existing = client.read_deployments(deployment_filter=named)

    def is_ours(tags: list[str], request: dict[str, str]) -> bool:
        if any(each.startswith(PROJECT_TAG) for each in tags):
            return tag in tags
        experiment = run.request.experiment  # `predict` has none
        same_file = request.get("experiment", experiment) == experiment
        return same_file and request.get("store") == run.store.url

    is_free = all(
        each.name == plain and is_ours(each.tags, each.parameters.get("request", {}))
        for each in existing
    )
    return plain if is_free else suffixed, tag


@contextmanager
def _ending_with(server: LocalServer) -> Iterator[None]:
    """Stop when the server does, since any user could take its port and hand out code to run."""
    done, lost = Event(), Event()

    def watch() -> None:
        while server.is_listening():
            if done.wait(0.2):
                return
        lost.set()
        os.kill(os.getpid(), signal.SIGTERM)  # a background job ignores SIGINT

    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        if lost.is_set():
            raise ServiceError("The Prefect server has ended. Start `paretofuse serve` again.")


def _schedule(cron: str | None, timezone: str | None) -> Any:
    from prefect.schedules import Cron
    from tzlocal import get_localzone_name

    if not cron:
        return None
    try:
        ZoneInfo(zone := timezone or get_localzone_name() or "UTC")
    except (KeyError, ValueError):
        raise InputError(f"{timezone!r} is no time zone. Write one like Europe/Berlin.") from None
    try:
        return Cron(cron, timezone=zone)
    except ValueError:
        raise InputError(f'{cron!r} is no cron line. "0 3 * * *" is 3:00 every night.') from None


def _deployment(flow: str, name: str, tag: str, request: dict[str, Any], schedule: Any) -> Any:
    from prefect.types.entrypoint import EntrypointType

    return resolve_name(f"paretofuse.flows.{flow}:{flow}").to_deployment(
        name,
        tags=[tag],
        schedules=[schedule] if schedule else [],
        parameters={"request": request},
        concurrency_limit=1,  # a run that is due waits for the one before it
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
