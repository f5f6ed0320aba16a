"""Where a search's loop runs: in the driver, or in turns of a few seconds on a worker.

The driver can spread one generation over many workers, but pays for every batch that it sends.
A worker that runs the loop itself costs the driver next to nothing, so once there are searches
enough to go round, each goes to one. The checkpoint carries a search from one place to the next,
and the batches are the same in both, so the result is too.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from paretofuse.engine import worker
from paretofuse.engine.graph import Key, Stage
from paretofuse.engine.pool import Pool
from paretofuse.engine.progress import Progress
from paretofuse.engine.worker import Timed
from paretofuse.search.problem import in_one_call, in_parts
from paretofuse.store.checkpoints import Checkpoint
from paretofuse.values import Floats, Front

TURN_SECONDS = 5.0
TURN_PER_REPLAY = 30  # so that finding its place again stays a small part of a turn
DRIVER_SECONDS = 0.02  # what it costs the driver to breed and send one generation
SHORTEST_TASK_SECONDS = 0.015

Note = Callable[[int, Timed], None]  # takes a batch's place and its scores
Scorer = Callable[[list[Any], Note], None]


@dataclass
class SearchState:
    """How far a search has come."""

    generations: int = 0
    seconds: float = 0.0  # that the workers have spent on its candidates
    unsaved: dict[str, Floats] = field(default_factory=dict)  # see `Checkpoint.incomplete`
    front: Front | None = None


class _PausedError(Exception):
    """The search goes on elsewhere, or later."""


class SearchRunner:
    """Runs the searches of one execution, which share the pool's workers."""

    def __init__(self, context: worker.Context, pool: Pool, progress: Progress) -> None:
        self._context, self._pool, self._progress = context, pool, progress
        self._under_way: set[Key] = set()  # each search's thread adds and removes its own

    def run(self, stage: Stage) -> SearchState:
        """Search to the end, and store the front."""
        self._under_way.add(stage.key)
        try:
            return self._run(stage)
        finally:
            self._under_way.remove(stage.key)

    def _run(self, stage: Stage) -> SearchState:
        assert stage.fitness
        score = partial(worker.score_candidates, self._context.store, stage.fitness)
        send = partial(self._pool.map, stage.step, priority=1, uses_torch=stage.uses_torch)
        state, shown = SearchState(), 0

        def show(generations: int) -> None:
            nonlocal shown
            new = max(0, generations - shown)
            self._progress.advance(stage.step, _generation_seconds(stage) * new)
            shown += new

        def spread(batches: list[Any], note: Note) -> None:
            show(state.generations)
            if self._runs_on_a_worker(stage):
                raise _PausedError
            n_workers = self._pool.size() // len(self._under_way)
            n_parts = int(min(n_workers, _generation_seconds(stage) / SHORTEST_TASK_SECONDS))
            if n_parts < 2 * len(batches):
                send([partial(Timed.of, score, batch) for batch in batches], note)
            else:
                for place, scores in enumerate(in_parts(send_parts, n_parts, batches)):
                    note(place, Timed(scores, 0))

        def send_parts(parts: list[Any]) -> list[Floats]:
            found = send([partial(Timed.of, score, part) for part in parts])
            state.seconds += sum(each.seconds for each in found)
            return [each.value for each in found]

        while not state.front:
            if self._runs_on_a_worker(stage):
                bounds = TURN_SECONDS, self._pool.time_limit / 4
                (state,) = send(
                    [partial(_search_for_a_while, self._context, stage, state, *bounds)]
                )
            else:
                _advance(self._context, stage, state, spread)
            show(state.generations)
        return state

    def _runs_on_a_worker(self, stage: Stage) -> bool:
        """Return whether a search's whole loop should move from the driver to a worker.

        It should if each worker can have a search, if the driver cannot keep up, or on a GPU.
        """
        enough = min(self._pool.size(), _generation_seconds(stage) / DRIVER_SECONDS)
        return len(self._under_way) >= enough or (stage.uses_torch and self._pool.computes_on_gpu)


def _generation_seconds(stage: Stage) -> float:
    return stage.seconds / stage.call.settings.get("generations", 1)


def _search_for_a_while(
    context: worker.Context, stage: Stage, state: SearchState, usual: float, longest: float
) -> SearchState:
    """Take one turn at a search, on a worker: at least one batch, then more until time is up."""
    assert stage.fitness
    score = partial(worker.score_candidates, context.store, stage.fitness)
    on_gpu = stage.uses_torch and worker.computes_on_gpu()
    start, deadline = time.monotonic(), 0.0

    def in_time(batch: Any) -> Floats:
        nonlocal deadline
        if not deadline:
            now = time.monotonic()
            deadline = now + min(longest, max(usual, TURN_PER_REPLAY * (now - start)))
        elif time.monotonic() > deadline:
            raise _PausedError
        return score(batch)

    def here(batches: list[Any], note: Note) -> None:
        if on_gpu:
            found, spent = Timed.of(in_one_call, in_time, batches)
            for place, scores in enumerate(found):
                note(place, Timed(scores, spent / len(batches)))
        else:
            for place, batch in enumerate(batches):
                note(place, Timed.of(in_time, batch))

    _advance(context, stage, state, here)
    return state


def _advance(context: worker.Context, stage: Stage, state: SearchState, scorer: Scorer) -> None:
    """Replay the checkpoint, then search on until the scorer pauses or the front is stored."""
    log = Checkpoint(context.store, stage.key, state.unsaved)
    state.generations = 0

    def one_generation(batches: list[Any]) -> list[Floats]:
        scores: list[Any] = [log.lookup(batch) for batch in batches]
        new = [place for place, known in enumerate(scores) if known is None]

        def note(number: int, found: Timed) -> None:
            scores[new[number]] = found.value
            state.seconds += found.seconds
            log.add(batches[new[number]], found.value)

        if new:
            scorer([batches[place] for place in new], note)
            log.save_if_cheap()
        state.generations += 1
        return scores

    try:
        state.front = worker.evaluate(context.store, stage.call, fan_out=one_generation)
    except _PausedError:
        log.save()
    else:
        worker.save(context, stage, Timed(state.front, state.seconds))
        log.discard()
