"""The executor, which computes the stages that a store lacks, each once its inputs are ready."""

import logging
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from graphlib import TopologicalSorter
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

from paretofuse.engine.graph import Graph, Key, Phase, Stage
from paretofuse.engine.pool import InlinePool, Pool
from paretofuse.engine.progress import Progress
from paretofuse.engine.steps import BATCH_SECONDS, Resources, Step
from paretofuse.errors import (
    DamagedArtifactError,
    InputError,
    ParetofuseError,
    Problem,
    StageError,
    StorageError,
)
from paretofuse.store.artifacts import Store
from paretofuse.store.garbage import Lease

T = TypeVar("T")

# A search leaves the workers idle while it breeds, so several for each worker are in flight.
STEPS_PER_WORKER, MIN_STEPS = 4, 24
MAX_STAGES_IN_A_STEP = 2000
MAX_REPAIRS = 2  # of one artifact


class StepFuture(Protocol):
    """The part of a future that the scheduler uses. Python's and Prefect's both have it."""

    def result(self) -> Any: ...
    def add_done_callback(self, callback: Callable[[Any], None], /) -> None: ...


class Monitor:
    """Starts each step. This one runs it at once; a flow's makes a Prefect task of it."""

    def __init__(self, run_id: str | None = None) -> None:
        self.run_id = run_id or str(uuid.uuid4())  # recorded with each stage that it computes
        self.n_steps = 0

    def submit(self, step: Step, upstream: list[StepFuture]) -> StepFuture:
        """Start a step. `upstream` are the finished steps that made its inputs."""
        future: Future[None] = Future()
        try:
            step.run(logging.getLogger("paretofuse"))
            future.set_result(None)
        except (StageError, DamagedArtifactError) as error:
            future.set_exception(error)
        return future


@dataclass
class WorkLog:
    """What an executor has done. Only the thread that schedules the steps writes to it."""

    computed: set[Key] = field(default_factory=set)
    extracted_ids: set[str] = field(default_factory=set)
    # The problems of each stage that failed, or that needed one that did.
    failures: dict[Key, tuple[Problem, ...]] = field(default_factory=dict)

    def error(self, keys: Iterable[Key]) -> InputError | None:
        """Return one error with the problems of those stages that failed."""
        problems = [problem for key in keys for problem in self.failures.get(key, ())]
        return InputError(*dict.fromkeys(problems)) if problems else None


class Executor:
    """Runs graphs against one store. A graph gives the same bytes on every executor.

    Attributes
    ----------
    pool : where the work is done.
    monitor : how steps are started and shown. A flow sets one that makes them Prefect tasks.
    log : what has been computed so far, and what has failed.
    """

    def __init__(self, store: Store, lease: Lease, pool: Pool, progress: Progress) -> None:
        self.store, self.lease, self.pool, self.progress = store, lease, pool, progress
        self.monitor, self.log = Monitor(), WorkLog()

    def start(
        self,
        graph: Graph,
        outputs: Iterable[Key],
        title: str = "Whole run",
        keep_going: bool = False,
    ) -> "Execution":
        """Find what the store lacks for these outputs, and return the means to compute it.

        After a failure nothing new starts, and it is raised. With `keep_going`, only the stages
        that need the failed one are given up, and `log.failures` says which.
        """
        return Execution(self, graph, list(outputs), title, keep_going)

    def read(self, graph: Graph, outputs: Iterable[Key], reader: Callable[[], T]) -> T:
        """Call `reader`, which reads these outputs. Any that is damaged is computed again."""
        keys = list(outputs)
        return retry_on_corruption(reader, repair=lambda: self.start(graph, keys).finish())

    def close(self) -> None:
        """End the workers that were started, and release the cached stages that were held."""
        self.pool.close()
        self.progress.close()
        with suppress(StorageError):  # the lease runs out by itself
            self.lease.close()


class InlineExecutor(Executor):
    """Computes one stage after another in this process, and starts no service."""

    def __init__(self, store: Store, show_progress: bool = False) -> None:
        super().__init__(store, Lease(store), InlinePool(), Progress(visible=show_progress))


class Execution:
    """One graph's computation. It hands out steps only while a call of `finish` is waiting."""

    def __init__(
        self, executor: Executor, graph: Graph, outputs: list[Key], title: str, keep_going: bool
    ) -> None:
        self._graph, self._outputs = graph, outputs
        self._title, self._keep_going = title, keep_going
        self._lease, self._monitor, self._log = executor.lease, executor.monitor, executor.log
        run_id = executor.monitor.run_id
        self._resources = Resources(executor.store, executor.pool, executor.progress, run_id)
        self._running: dict[StepFuture, Step] = {}
        self._finished: SimpleQueue[StepFuture] = SimpleQueue()
        self._producers: dict[Key, StepFuture] = {}
        self._find_pending()

    def finish(self, phase: Phase = Phase.SCORE) -> None:
        """Return once the stages of this phase, and of those before it, are in the store.

        Stages of later phases start as soon as their inputs are ready, so no worker waits. Only
        extraction ends before anything else starts, so that bad clips are known before training.
        """
        for each in dict.fromkeys([Phase.EXTRACT, phase]):
            retry_on_corruption(partial(self._run_until, each), repair=self._find_pending)

    def error(self) -> InputError | None:
        """Return the problems of the stages that have failed so far."""
        return self._log.error(self._stages)

    def _find_pending(self) -> None:
        pending = self._graph.pending(self._outputs, self._resources.store)
        self._hold_what_is_read(pending)
        self._resources.progress.expect(pending, self._title)
        self._stages = {stage.key: stage for stage in pending}
        self._unfinished = Counter(stage.phase for stage in pending)
        self._order = TopologicalSorter(
            {stage.key: [key for key in stage.needs if key in self._stages] for stage in pending}
        )
        self._order.prepare()
        self._ready: defaultdict[str, list[Stage]] = defaultdict(list)  # by the step's name

    def _hold_what_is_read(self, pending: list[Stage]) -> None:
        """Keep the garbage collector from the cached stages, shards and checkpoints in use."""
        cached = {*self._outputs, *(key for stage in pending for key in stage.needs)}
        cached -= {stage.key for stage in pending if not stage.fitness}
        self._lease.hold(cached | {stage.extractor.key for stage in pending if stage.extractor})

    def _run_until(self, phase: Phase) -> None:
        """Submit steps until a phase is done.

        After a fault the running steps still finish, so that their work is kept.
        """
        faults: list[ParetofuseError] = []
        while self._running if faults else self._is_unfinished(phase):
            if self._finished.empty() and not faults:
                self._submit_ready(only_extraction=phase is Phase.EXTRACT)
            if self._running:
                faults += self._collect(self._finished.get())
        if damage := next((f for f in faults if isinstance(f, DamagedArtifactError)), None):
            raise damage
        if not self._keep_going and (error := self.error()):
            raise error

    def _is_unfinished(self, phase: Phase) -> bool:
        return any(count for own, count in self._unfinished.items() if own <= phase)

    def _submit_ready(self, only_extraction: bool) -> None:
        while keys := self._order.get_ready():
            for key in keys:
                self._queue(self._stages[key])
        if not self._ready:
            return
        limit = max(MIN_STEPS, STEPS_PER_WORKER * self._resources.pool.size())
        is_extracting = only_extraction or self._is_unfinished(Phase.EXTRACT)
        while len(self._running) < limit:
            # Taking each name in turn keeps long stages from holding back the searches.
            names = (n for n, s in self._ready.items() if s[0].phase is Phase.EXTRACT)
            if (name := next(names if is_extracting else iter(self._ready), None)) is None:
                return
            waiting = self._ready.pop(name)
            count = _stages_in_one_step(waiting, limit)
            if waiting[count:]:
                self._ready[name] = waiting[count:]
            self._submit(Step(self._resources, waiting[:count]))

    def _queue(self, stage: Stage) -> None:
        failures = self._log.failures
        if cause := next((key for key in (stage.key, *stage.needs) if key in failures), None):
            failures[stage.key] = failures[cause]
            self._resources.progress.advance(stage.step, stage.seconds)
            self._mark_done([stage])
        else:
            self._ready[stage.step].append(stage)

    def _submit(self, step: Step) -> None:
        needs = (key for stage in step.stages for key in stage.needs)
        upstream = dict.fromkeys(self._producers[key] for key in needs if key in self._producers)
        self._monitor.n_steps += 1
        future = self._monitor.submit(step, list(upstream))
        self._running[future] = step
        future.add_done_callback(lambda _: self._finished.put(future))

    def _collect(self, future: StepFuture) -> list[ParetofuseError]:
        """Take note of a finished step, and return its error if that should stop the rest."""
        step, faults = self._running.pop(future), list[ParetofuseError]()
        self._log.extracted_ids |= step.extracted_ids
        try:
            future.result()
            self._producers |= {stage.key: future for stage in step.stages}
        except DamagedArtifactError as error:
            return [error]
        except StageError as error:
            faults += [] if self._keep_going else [error]
        self._log.computed.update(s.key for s in step.stages if s.key not in step.failures)
        self._log.failures |= {key: failure.problems for key, failure in step.failures.items()}
        self._mark_done(step.stages)
        return faults

    def _mark_done(self, stages: list[Stage]) -> None:
        self._order.done(*(stage.key for stage in stages))
        self._unfinished.subtract(stage.phase for stage in stages)


def retry_on_corruption(work: Callable[[], T], repair: Callable[[], None]) -> T:
    """Do some work that reads the store. A damaged artifact becomes a miss for `repair` to fill."""
    tries: Counter[str] = Counter()
    while True:
        try:
            return work()
        except DamagedArtifactError as error:
            tries.update(error.args)
            if tries[error.args[0]] > MAX_REPAIRS:
                raise ParetofuseError(
                    f"Artifact {error.args[0]} cannot be read back after it is written. "
                    "Check that the store is sound, and that every worker sees the same one."
                ) from None
        repair()


def _stages_in_one_step(waiting: list[Stage], limit: int) -> int:
    """Return how many stages share the next step: all short ones, and few long ones."""
    first = waiting[0]
    if first.seconds < BATCH_SECONDS and not (first.fitness or first.extraction):
        return MAX_STAGES_IN_A_STEP
    return min(-(-len(waiting) // limit), MAX_STAGES_IN_A_STEP)
