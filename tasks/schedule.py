"""Running a graph: each stage starts once its inputs are in the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from queue import SimpleQueue
from typing import Any, TypeVar

from prefect.futures import PrefectFuture

from paretofuse.errors import DamagedArtifactError, InputError, ParetofuseError, StageError
from paretofuse.experiment.graph import Key, Stage
from paretofuse.tasks.job import Job
from paretofuse.tasks.steps import BATCH_SECONDS, Step

T = TypeVar("T")

# A search leaves the workers idle while it breeds, so several for each worker are in flight.
STEPS_PER_WORKER, FEWEST_STEPS = 4, 24
MOST_STAGES_IN_A_STEP = 2000


def build(job: Job, targets: list[Key], title: str = "Whole run", keep_going: bool = False) -> None:
    """Compute whatever the store lacks for these targets.

    After a failure nothing new starts, and it is raised. With `keep_going`, only the stages that
    need the failed one are given up, and `job.failures` says which.
    """
    pending = job.graph.pending(targets, job.store)
    _hold(job, targets, pending)
    job.progress.expect(pending, title)
    # Datasets come first, so that every unreadable clip is known before any training.
    for stages in [s for s in pending if not s.needs], [s for s in pending if s.needs]:
        _Schedule(job, stages, keep_going).run()
        found = (problem for stage in stages for problem in job.failures.get(stage.key, ()))
        if not keep_going or job.can_leave_out(found):
            raise_failures(job, (stage.key for stage in stages))


def _hold(job: Job, targets: list[Key], pending: list[Stage]) -> None:
    """Keep the collector from the cached stages, shards and checkpoints that we will read."""
    cached = {*targets, *(key for stage in pending for key in stage.needs)}
    cached -= {stage.key for stage in pending if not stage.fitness}
    job.lease.hold(cached | {stage.extractor.key for stage in pending if stage.extractor})


def raise_failures(job: Job, keys: Iterable[Key]) -> None:
    if problems := [problem for key in keys for problem in job.failures.get(key, ())]:
        raise InputError(*dict.fromkeys(problems))


def persevering(job: Job, work: Callable[[], T]) -> T:
    """Mend damage, and plan again without bad clips for as long as the job allows."""
    while True:
        try:
            return mending_damage(work)
        except InputError as error:
            if not job.leave_out(error.problems):
                raise
        job.replan()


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
    def __init__(self, job: Job, stages: list[Stage], keep_going: bool) -> None:
        self._job, self._keep_going = job, keep_going
        self._stages = {stage.key: stage for stage in stages}
        self._order: TopologicalSorter[Key] = TopologicalSorter()
        for stage in stages:
            self._order.add(stage.key, *(key for key in stage.needs if key in self._stages))
        self._order.prepare()
        self._ready: defaultdict[str, list[Stage]] = defaultdict(list)
        self._running: dict[PrefectFuture[Any], Step] = {}
        self._finished: SimpleQueue[PrefectFuture[Any]] = SimpleQueue()
        self._makers: dict[Key, PrefectFuture[Any]] = {}
        self._stopping = False
        self._damage: DamagedArtifactError | None = None

    def run(self) -> None:
        """Running steps always finish, so that their work is kept and their problems heard."""
        self._submit_ready()
        while self._running:
            self._collect(self._finished.get())
            if self._finished.empty() and not self._stopping:
                self._submit_ready()
        if self._damage:
            raise self._damage

    def _submit_ready(self) -> None:
        while keys := self._order.get_ready():
            for key in keys:
                self._queue(self._stages[key])
        if not self._ready:
            return
        limit = max(FEWEST_STEPS, STEPS_PER_WORKER * self._job.pool.size())
        while self._ready and len(self._running) < limit:
            # Taking each name in turn keeps long stages from holding back the searches.
            name = next(iter(self._ready))
            waiting = self._ready.pop(name)
            count = _stages_in_one_step(waiting, limit)
            if waiting[count:]:
                self._ready[name] = waiting[count:]
            self._submit(Step(self._job, waiting[:count]))

    def _queue(self, stage: Stage) -> None:
        failures = self._job.failures
        if cause := next((key for key in (stage.key, *stage.needs) if key in failures), None):
            failures[stage.key] = failures[cause]
            self._job.progress.advance(stage.step, stage.seconds)
            self._order.done(stage.key)
        else:
            self._ready[stage.step].append(stage)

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
        keys = [stage.key for stage in step.stages]
        try:
            future.result()
            self._makers |= dict.fromkeys(keys, future)
        except StageError:
            self._stopping |= not self._keep_going
        except DamagedArtifactError as error:
            self._stopping, self._damage = True, error
        self._order.done(*keys)


def _stages_in_one_step(waiting: list[Stage], limit: int) -> int:
    """Short stages share a step. Long ones get their own, unless that would flood the UI."""
    first = waiting[0]
    if first.seconds < BATCH_SECONDS and not (first.fitness or first.extractor):
        return MOST_STAGES_IN_A_STEP
    return min(-(-len(waiting) // limit), MOST_STAGES_IN_A_STEP)
