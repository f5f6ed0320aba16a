"""The two halves of a sweep: scoring its cells, then building what the inner scores choose."""

from functools import partial
from typing import Any

from paretofuse.experiment.graph import Key, resolve
from paretofuse.experiment.sweep import Cell
from paretofuse.report.sweep_result import Standing, SweepResult
from paretofuse.tasks.job import SweepJob
from paretofuse.tasks.results import work_behind
from paretofuse.tasks.schedule import build, raise_failures


def score_cells(job: SweepJob) -> list[Cell]:
    def scores(key: Key) -> Any | None:
        return None if key in job.failures else job.store.load(key)

    cells = job.sweep.explore(partial(build, job, keep_going=True), scores)
    if all(cell.key in job.failures for cell in cells):
        raise_failures(job, (cell.key for cell in cells))
    return cells


def build_winner(job: SweepJob, cells: list[Cell]) -> SweepResult:
    sweep = job.sweep
    contests = sweep.contests([cell for cell in cells if cell.key not in job.failures])
    job.choices = [contest.choice for contest in contests]
    build(job, job.choices, "Choosing")
    choices = [job.store.load(contest.choice) for contest in contests]
    plan = sweep.plan_winner(contests[0], choices[0])
    scores = [sweep.plan_score(*pair) for pair in zip(contests, choices, strict=True)]
    build(job, [*plan.targets, *scores], "The chosen cells")

    standings = [
        Standing(contest.cells, choice, job.store.load(score))
        for contest, choice, score in zip(contests, choices, scores, strict=True)
    ]
    failed = {cell.key: job.failures[cell.key] for cell in cells if cell.key in job.failures}
    targets = [*plan.targets, *scores, *job.choices, *failed]
    values = resolve(plan.results, job.store.load)
    return SweepResult(
        plan, values, work_behind(job, targets), job.out, sweep, cells, standings, failed
    )
