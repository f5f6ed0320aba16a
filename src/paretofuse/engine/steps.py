"""A step: stages of one name, which run together and show as one task in the Prefect UI."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from logging import Logger, LoggerAdapter

import numpy as np

from paretofuse.engine import worker
from paretofuse.engine.graph import Key, Stage
from paretofuse.engine.pool import Pool
from paretofuse.engine.progress import Progress
from paretofuse.engine.searches import SearchRunner
from paretofuse.engine.worker import Failure
from paretofuse.errors import ClipProblem, DamagedArtifactError, Problems, StageError
from paretofuse.features import shards
from paretofuse.store.artifacts import Store

BATCH_SECONDS = 1.0
MAX_CLIPS_IN_A_SHARD = 128
MAX_FAILURES_LOGGED = 5

Log = Logger | LoggerAdapter  # type: ignore[type-arg]


class Resources:
    """What the steps of one execution share."""

    def __init__(self, store: Store, pool: Pool, progress: Progress, run_id: str) -> None:
        self.store, self.pool, self.progress = store, pool, progress
        self.context = worker.Context(store, run_id)
        self.searches = SearchRunner(self.context, pool, progress)


class Step:
    """Stages that run together, with what came of them.

    The step's own thread fills `failures` and `extracted_ids`. The scheduler reads them afterwards.
    """

    def __init__(self, resources: Resources, stages: list[Stage]) -> None:
        self.stages, self.name = stages, stages[0].step
        self.kind = (
            "extract" if stages[0].extraction else "search" if stages[0].fitness else "compute"
        )
        self.failures: dict[Key, Failure] = {}
        self.extracted_ids: set[str] = set()
        self._resources = resources

    @property
    def title(self) -> str:
        """The name of the task run, such as "Fit audio: 5 folds"."""
        folds, title = {stage.fold for stage in self.stages if stage.fold}, self.name
        if folds:
            title += f": {min(folds)}" if len(folds) == 1 else f": {len(folds)} folds"
        if len(self.stages) > max(1, len(folds)):
            title += f" ({len(self.stages)} stages)"
        return title

    def run(self, log: Log) -> None:
        """Compute the stages. One's failure does not stop the others, and is raised at the end."""
        if self.kind == "compute":
            self._compute_in_batches()
        else:
            for stage in self.stages:
                with worker.noting_failure(stage, self.failures):
                    (self._extract if stage.extraction else self._search)(stage, log)
        for failure in list(self.failures.values())[:MAX_FAILURES_LOGGED]:
            log.error(failure.details)
        if self.failures:
            raise StageError(f"{len(self.failures)} of {len(self.stages)} stages failed.")

    def _compute_in_batches(self) -> None:
        def note(batch: list[Stage], outcome: dict[Key, Failure] | StageError) -> None:
            if isinstance(outcome, StageError):
                outcome = {stage.key: Failure.of(stage, outcome) for stage in batch}
            self.failures |= outcome
            self._resources.progress.advance(self.name, sum(stage.seconds for stage in batch))

        self._resources.pool.each_batch(
            self.name,
            list(_batches(self.stages)),
            lambda batch: partial(worker.compute_all, self._resources.context, batch),
            note,
            # Short stages go first: searches wait for them, while long ones fill any gap.
            priority=2 if self.stages[0].seconds < BATCH_SECONDS else 0,
            uses_torch=any(stage.uses_torch for stage in self.stages),
        )

    def _search(self, stage: Stage, log: Log) -> None:
        done = self._resources.searches.run(stage)
        assert done.front
        if failed := sum(np.isnan(scores).sum() for scores in done.unsaved.values()):
            log.warning(f"{failed} candidates had no score, and counted as the worst.")
        front, best = done.front, done.front.best
        log.info(
            f"{len(front.costs)} points on the front. The best has {best.cost} "
            f"{front.cost_name.lower()} and {front.score_name.lower()} {best.score:.3f}."
        )

    def _extract(self, stage: Stage, log: Log) -> None:
        """Extract the clips that the store has not seen, then join all into the dataset."""
        assert stage.extraction
        extractor, _, digests, urls = stage.extraction
        store, clips = self._resources.store, set(filter(None, digests))
        cached = shards.index(store, extractor.key)
        new = {
            d: url for d, url in zip(digests, urls, strict=True) if d and url and d not in cached
        }
        log.info(f"{len(new)} of {len(clips)} distinct clips are new.")
        self._extract_clips(stage, new)
        cached = shards.index(store, extractor.key)
        if not clips <= cached.keys():
            raise DamagedArtifactError(extractor.key)
        keys = sorted({cached[clip] for clip in clips})
        whole = replace(stage, call=replace(stage.call, inputs={"shards": keys}), needs=tuple(keys))
        join = partial(worker.compute_all, self._resources.context, [whole])
        self.failures |= self._resources.pool.map(self.name, [join], priority=2)[0]

    def _extract_clips(self, stage: Stage, urls: dict[str, str]) -> None:
        assert stage.extraction
        resources, problems = self._resources, Problems()
        ids = dict(zip(stage.extraction.digests, stage.extraction.ids, strict=True))
        # The workers get the extractor's call alone, and not the lists of all clips.
        bare = replace(stage, call=stage.extraction.extractor, extraction=None)

        def call_for(batch: list[str]) -> Callable[[], list[ClipProblem]]:
            return partial(
                worker.extract_clips, resources.context, bare, {d: urls[d] for d in batch}
            )

        def note(batch: list[str], found: list[ClipProblem] | StageError) -> None:
            if isinstance(found, StageError):
                found = [ClipProblem(urls[digest], str(found)) for digest in batch]
            problems.extend(found)
            failed = {problem.url for problem in found}
            self.extracted_ids.update(ids[digest] for digest in batch if urls[digest] not in failed)
            resources.progress.advance(self.name, stage.seconds * len(batch) / len(urls))

        order, share = list(urls), len(urls) // (8 * resources.pool.size())
        size = max(1, min(MAX_CLIPS_IN_A_SHARD, share))
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        resources.pool.each_batch(self.name, batches, call_for, note, uses_torch=stage.uses_torch)
        Problems(sorted(problems, key=str)).raise_any()


def _batches(stages: list[Stage]) -> Iterator[list[Stage]]:
    """Group short stages into batches of about a second, each of which is one Dask task."""
    batch, seconds = [], 0.0
    for stage in stages:
        batch.append(stage)
        seconds += max(stage.seconds, 0.005)  # loading and saving alone take that long
        if seconds >= BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch
