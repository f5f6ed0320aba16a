"""Prefect tasks that compute stages. Each is a step that a person would want to see."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from paretofuse.errors import Problems
from paretofuse.experiment.graph import Stage
from paretofuse.features import shards
from paretofuse.tasks import worker
from paretofuse.tasks.job import Job

BATCH_SECONDS = 1.0
MOST_CLIPS_IN_A_SHARD = 128


class Step:
    """Stages of one name. It is no dataclass, so that Prefect does not search it for futures."""

    def __init__(self, job: Job, stages: list[Stage]) -> None:
        self.job, self.stages, self.name = job, stages, stages[0].step
        self.context = worker.Context(job.store, str(job.flow_run))
        folds = {stage.fold for stage in stages if stage.fold}
        self.title = self.name
        if folds:
            self.title += f": {min(folds)}" if len(folds) == 1 else f": {len(folds)} folds"

    @property
    def task(self) -> Any:
        first = self.stages[0]
        return extract if first.extractor else search if first.fitness else compute

    def finish(self, stage: Stage, share: float = 1) -> None:
        self.job.computed.add(stage.key)
        self.job.progress.advance(stage, share)


# The store is the cache: Prefect's own would neither outlive a run nor notice an edited helper.
_step = partial(task, task_run_name="{step.title}", cache_policy=NO_CACHE, persist_result=False)


@_step(name="compute")
def compute(step: Step) -> None:
    batches = list(_batches(step.stages))

    def finish(place: int) -> None:
        for stage in batches[place]:
            step.finish(stage)

    calls = [partial(worker.compute_all, step.context, batch) for batch in batches]
    # Short stages go first: searches wait for them, while long ones fill any gap.
    urgent = step.stages[0].seconds < BATCH_SECONDS
    step.job.pool.map(step.name, calls, priority=2 if urgent else 0, on_done=finish)


@_step(name="search")
def search(step: Step) -> None:
    """The loop runs here and its candidates on the workers, so no worker waits for another."""
    for stage in step.stages:
        worker.compute(step.context, stage, fan_out=_fan_out(step, stage))
        step.finish(stage, share=0)
        front = step.job.store.load(stage.key)
        get_run_logger().info(
            f"{len(front.sizes)} points on the front. "
            f"The best has size {front.sizes[-1]} and inner score {front.scores[-1]:.3f}."
        )


@_step(name="extract")
def extract(step: Step) -> None:
    problems = Problems()
    for stage in step.stages:
        with problems.gathered():
            _extract(step, stage)
    problems.raise_any()


def _fan_out(step: Step, stage: Stage) -> Callable[[list[Any]], list[Any]]:
    def one_generation(batches: list[Any]) -> list[Any]:
        calls = [partial(worker.score_candidates, step.job.store, stage, b) for b in batches]
        scores = step.job.pool.map(step.name, calls, priority=1) if calls else []
        step.job.progress.advance(stage, 1 / stage.call.settings["generations"])
        return scores

    return one_generation


def _extract(step: Step, stage: Stage) -> None:
    assert stage.extractor
    job, clips, urls = step.job, stage.call.given["clips"], stage.call.given["urls"]
    cached = shards.index(job.store, stage.extractor.key)
    new = {clip: url for clip, url in zip(clips, urls, strict=True) if clip and clip not in cached}
    get_run_logger().info(f"{len(new)} of {len(set(clips) - {None})} distinct clips are new.")

    size = max(1, min(MOST_CLIPS_IN_A_SHARD, len(new) // (4 * job.pool.size())))
    items = list(new.items())
    batches = [dict(items[start : start + size]) for start in range(0, len(items), size)]
    bare = replace(stage, call=replace(stage.call, given={}))  # not every clip with every batch
    found = job.pool.map(
        step.name,
        [partial(worker.extract_clips, step.context, bare, batch) for batch in batches],
        on_done=lambda place: job.progress.advance(stage, len(batches[place]) / len(new)),
    )
    Problems(problem for problems in found for problem in problems).raise_any()
    rows = {clip: row for row, clip in enumerate(clips)}
    job.extracted_rows.update(rows[clip] for clip in new)

    cached = shards.index(job.store, stage.extractor.key)
    inputs = {"shards": sorted({cached[clip] for clip in clips if clip})}
    assemble = replace(stage, call=replace(stage.call, inputs=inputs))
    job.pool.map(step.name, [partial(worker.compute, step.context, assemble)], priority=2)
    step.finish(stage, share=0 if new else 1)


def _batches(stages: list[Stage]) -> Iterator[list[Stage]]:
    batch, seconds = [], 0.0
    for stage in stages:
        batch.append(stage)
        seconds += max(stage.seconds, 0.005)  # saving alone takes that long
        if seconds >= BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch
