"""Prefect tasks that compute stages. Each is a step that a person would want to see."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from paretofuse.errors import ClipProblem, DamagedArtifactError, Problems, StageError
from paretofuse.experiment.graph import Key, Stage
from paretofuse.features import shards
from paretofuse.tasks import worker
from paretofuse.tasks.job import Job
from paretofuse.tasks.searches import Tally, run_search
from paretofuse.tasks.worker import Failure

F = TypeVar("F", bound=Callable[..., Any])

BATCH_SECONDS = 1.0
MOST_CLIPS_IN_A_SHARD = 128
MOST_FAILURES_LOGGED = 5


class Step:
    """Stages of one name. It is no dataclass, so that Prefect does not search it for futures."""

    def __init__(self, job: Job, stages: list[Stage]) -> None:
        self.job, self.stages, self.name = job, stages, stages[0].step
        self.context = worker.Context(job.store, str(job.flow_run))
        self.failures: dict[Key, Failure] = {}
        folds = {stage.fold for stage in stages if stage.fold}
        self.title = self.name
        if folds:
            self.title += f": {min(folds)}" if len(folds) == 1 else f": {len(folds)} folds"
        if len(stages) > max(1, len(folds)):
            self.title += f" ({len(stages)} stages)"

    @property
    def task(self) -> Any:
        first = self.stages[0]
        return extract if first.extractor else search if first.fitness else compute

    @contextmanager
    def tallied(self) -> Iterator[None]:
        """One stage's failure does not stop the others, but marks the task as failed."""
        yield
        self.job.computed.update(s.key for s in self.stages if s.key not in self.failures)
        self.job.failures |= {key: failure.problems for key, failure in self.failures.items()}
        for failure in list(self.failures.values())[:MOST_FAILURES_LOGGED]:
            get_run_logger().error(failure.details)
        if self.failures:
            raise StageError(f"{len(self.failures)} of {len(self.stages)} stages failed.")


# The store is the cache: Prefect's own would neither outlive a run nor notice an edited helper.
_step = partial(task, task_run_name="{step.title}", cache_policy=NO_CACHE, persist_result=False)


def visible(title: str) -> Callable[[F], F]:
    """Make a Prefect task of a function whose first argument is the job."""

    def decorate(function: F) -> F:
        @wraps(function)
        def counted(job: Job, *arguments: Any) -> Any:
            job.n_tasks += 1
            return function(job, *arguments)

        return cast(F, _step(counted, task_run_name=title))

    return decorate


@_step(name="compute")
def compute(step: Step) -> None:
    with step.tallied():
        _compute_batches(step)


@_step(name="search")
def search(step: Step) -> None:
    with step.tallied(), ExitStack() as stack:
        step.job.searching.add(step)
        stack.callback(step.job.searching.remove, step)
        for stage in step.stages:
            with worker.noting_failure(stage, step.failures):
                _log(run_search(step.job, step.context, stage))


@_step(name="extract")
def extract(step: Step) -> None:
    with step.tallied():
        for stage in step.stages:
            with worker.noting_failure(stage, step.failures):
                _extract_new_clips(step, stage)
                _assemble(step, stage)


def _compute_batches(step: Step) -> None:
    def note(batch: list[Stage], outcome: dict[Key, Failure] | StageError) -> None:
        if isinstance(outcome, StageError):
            outcome = {stage.key: Failure.of(stage, outcome) for stage in batch}
        step.failures |= outcome
        step.job.progress.advance(step.name, sum(stage.seconds for stage in batch))

    step.job.pool.each_batch(
        step.name,
        list(_batches(step.stages)),
        lambda batch: partial(worker.compute_all, step.context, batch),
        note,
        # Short stages go first: searches wait for them, while long ones fill any gap.
        priority=2 if step.stages[0].seconds < BATCH_SECONDS else 0,
        uses_torch=any(stage.uses_torch for stage in step.stages),
    )


def _log(done: Tally) -> None:
    front = done.front
    assert front
    if failed := sum(np.isnan(scores).sum() for scores in done.unsaved.values()):
        get_run_logger().warning(f"{failed} candidates had no score, and counted as the worst.")
    get_run_logger().info(
        f"{len(front.sizes)} points on the front. "
        f"The best has size {front.sizes[-1]} and inner score {front.scores[-1]:.3f}."
    )


def _extract_new_clips(step: Step, stage: Stage) -> None:
    assert stage.extractor
    job, clips, urls = step.job, stage.call.given["clips"], stage.call.given["urls"]
    cached = shards.index(job.store, stage.extractor.key)
    new = {clip: url for clip, url in zip(clips, urls, strict=True) if clip and clip not in cached}
    get_run_logger().info(f"{len(new)} of {len(set(clips) - {None})} distinct clips are new.")

    ids, problems = dict(zip(clips, stage.ids, strict=True)), Problems()

    def note(batch: list[str], found: list[str] | StageError) -> None:
        if isinstance(found, StageError):
            found = [ClipProblem.of(new[clip], found) for clip in batch]
        problems.extend(found)
        failed = {problem.url for problem in found if isinstance(problem, ClipProblem)}
        job.extracted_ids.update(ids[clip] for clip in batch if new[clip] not in failed)
        job.progress.advance(step.name, stage.seconds * len(batch) / len(new))

    def call_for(batch: list[str]) -> Callable[[], list[str]]:
        return partial(
            worker.extract_clips, step.context, bare, {clip: new[clip] for clip in batch}
        )

    bare = replace(stage, call=replace(stage.call, given={}), ids=())  # spares each batch the lists
    order, size = list(new), max(1, min(MOST_CLIPS_IN_A_SHARD, len(new) // (8 * job.pool.size())))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    job.pool.each_batch(step.name, batches, call_for, note, uses_torch=stage.uses_torch)
    Problems(sorted(problems)).raise_any()


def _assemble(step: Step, stage: Stage) -> None:
    assert stage.extractor
    cached = shards.index(step.job.store, stage.extractor.key)
    clips = set(filter(None, stage.call.given["clips"]))
    if not clips <= cached.keys():
        raise DamagedArtifactError(stage.extractor.key)
    keys = sorted({cached[clip] for clip in clips})
    whole = replace(stage, call=replace(stage.call, inputs={"shards": keys}), needs=tuple(keys))
    work = partial(worker.compute_all, step.context, [whole])
    step.failures |= step.job.pool.map(step.name, [work], priority=2)[0]


def _batches(stages: list[Stage]) -> Iterator[list[Stage]]:
    batch, seconds = [], 0.0
    for stage in stages:
        batch.append(stage)
        seconds += max(stage.seconds, 0.005)  # loading and saving alone take that long
        if seconds >= BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch
