"""The tasks that compute stages.

A step is a group of stages with one name, such as a member's fit in every fold. The executor
submits a task for each step once its inputs are ready, and the task hands its work to Dask.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from paretofuse.engine.executor import Monitor, StepFuture
from paretofuse.engine.steps import Step
from paretofuse.runs.run import Run

F = TypeVar("F", bound=Callable[..., Any])

# The store is the cache: Prefect's own would neither outlive a run nor notice an edited helper.
uncached_task = partial(task, cache_policy=NO_CACHE, persist_result=False)


@uncached_task(task_run_name="{step.title}")
def extract(step: Step) -> None:
    """Extract a modality's new clips on the workers, and join them into its dataset."""
    step.run(get_run_logger())


@uncached_task(task_run_name="{step.title}")
def search(step: Step) -> None:
    """Run an evolutionary search, with its fitness evaluations on the workers."""
    step.run(get_run_logger())


@uncached_task(task_run_name="{step.title}")
def compute(step: Step) -> None:
    """Compute stages of one name, such as a member's fit in each fold, on the workers."""
    step.run(get_run_logger())


TASKS: dict[str, Any] = {"extract": extract, "search": search, "compute": compute}


class PrefectMonitor(Monitor):
    """Runs each step as a task of the current flow run."""

    def submit(self, step: Step, upstream: list[StepFuture]) -> StepFuture:
        """Submit a step as the task for its kind, and return the task's future."""
        # The upstream steps are done already. Naming them draws the arrows in the Prefect UI.
        return TASKS[step.kind].submit(step, wait_for=upstream)


def counted_task(title: str) -> Callable[[F], F]:
    """Return a decorator that makes a task of a function whose first argument is the run.

    The run counts its tasks, so that a command can wait until Prefect has recorded them all.
    """

    def decorate(function: F) -> F:
        @wraps(function)
        def counted(run: Run[Any, Any], *arguments: Any) -> Any:
            run.executor.monitor.n_steps += 1
            return function(run, *arguments)

        return cast(F, uncached_task(counted, task_run_name=title))

    return decorate
