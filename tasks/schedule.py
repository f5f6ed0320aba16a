"""Running a graph: each stage starts once its inputs are in the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from queue import SimpleQueue
from typing import Any, TypeVar

from prefect.futures import PrefectFuture

from paretofuse.errors import DamagedArtifactError, InputError, ParetofuseError
from paretofuse.experiment.graph import Key, Stage
from paretofuse.tasks.job import Job
from paretofuse.tasks.steps import BATCH_SECONDS, Step

T = TypeVar("T")

# A search leaves the workers idle while it breeds, so several for each worker are in flight.
STEPS_PER_WORKER, FEWEST_STEPS = 4, 24


def build(job: Job, targets: Iterable[Key]) -> None:
    """Compute whatever the store lacks for these targets."""
    pending = job.graph.pending(targets, job.store)
    job.progress.expect(pending)
    # Datasets come first, so that every unreadable clip is known before any training.
    datasets = [stage for stage in pending if not stage.needs]
    for stages in datasets, [stage for stage in pending if stage.needs]:
        if stages:
            _Schedule(job, stages).run()


def mending_damage(work: Callable[[], T]) -> T:
    """A damaged artifact turns into a miss when it is read, so another try rebuilds it."""
    tries: Counter[str] = Counter()
    while True:
        try:
            return work()
        except DamagedArtifactError as error:
            tries.update(error.args)
            if tries[error.args[0]] > 2:
                raise ParetofuseError(
                    f"Artifact {error.args[0]} cannot be read back after it is written. "
                    "Check that the store is sound, and that every worker sees the same one."
                ) from None


class _Schedule:
    def __init__(self, job: Job, stages: list[Stage]) -> None:
        self._job = job
        self._stages = {stage.key: stage for stage in stages}
        self._order = TopologicalSorter(
            {stage.key: [key for key in stage.needs if key in self._stages] for stage in stages}
        )
        self._order.prepare()
        self._ready: defaultdict[str, list[Stage]] = defaultdict(list)
        self._running: dict[PrefectFuture[Any], Step] = {}
        self._finished: SimpleQueue[PrefectFuture[Any]] = SimpleQueue()
        self._makers: dict[Key, PrefectFuture[Any]] = {}
        self._errors: list[ParetofuseError] = []

    def run(self) -> None:
        """After an error that a user can mend, running steps finish, so that all are heard."""
        while self._running or (self._order.is_active() and not self._errors):
            if not self._errors:
                self._submit_ready()
            self._collect(self._finished.get())
            while not self._finished.empty():
                self._collect(self._finished.get())
        if all(isinstance(error, InputError) for error in self._errors) and self._errors:
            raise InputError(*(problem for error in self._errors for problem in error.args))
        for error in self._errors:
            if not isinstance(error, InputError):
                raise error

    def _submit_ready(self) -> None:
        for key in self._order.get_ready():
            self._ready[self._stages[key].step].append(self._stages[key])
        limit = max(FEWEST_STEPS, STEPS_PER_WORKER * self._job.pool.size())
        while self._ready and len(self._running) < limit:
            # Taking each name in turn keeps long stages from holding back the searches.
            name = next(iter(self._ready))
            waiting = self._ready.pop(name)
            count = _stages_in_one_step(waiting, limit)
            if waiting[count:]:
                self._ready[name] = waiting[count:]
            self._submit(Step(self._job, waiting[:count]))

    def _submit(self, step: Step) -> None:
        needs = (key for stage in step.stages for key in stage.needs)
        # These are done already; naming them draws the arrows in the Prefect UI.
        upstream = dict.fromkeys(self._makers[key] for key in needs if key in self._makers)
        future = step.task.submit(step, wait_for=list(upstream))
        self._job.n_tasks += 1
        self._running[future] = step
        future.add_done_callback(lambda _: self._finished.put(future))

    def _collect(self, future: PrefectFuture[Any]) -> None:
        step = self._running.pop(future)
        try:
            future.result()
        except ParetofuseError as error:
            self._errors.append(error)
            return
        for stage in step.stages:
            self._makers[stage.key] = future
            self._order.done(stage.key)


def _stages_in_one_step(waiting: list[Stage], limit: int) -> int:
    """Short stages share a step. Long ones get their own, unless that would flood the UI."""
    first = waiting[0]
    if first.seconds < BATCH_SECONDS and not (first.fitness or first.extractor):
        return len(waiting)
    return -(-len(waiting) // limit)
