"""A sweep's phases: scoring its cells, choosing among them, and training the winner."""

from typing import Any, NamedTuple

from paretofuse.engine.executor import Execution
from paretofuse.engine.graph import Key
from paretofuse.pipeline.sweep import Cell, CellGroup, Sweep
from paretofuse.results.sweep import CellGroupResult, SweepResult
from paretofuse.runs.requests import TrainRequest
from paretofuse.runs.results import result_of
from paretofuse.runs.run import Run

SweepRun = Run[TrainRequest, Sweep]


class Choice(NamedTuple):
    """The cell that each outer fold chose, among cells that can be compared."""

    group: CellGroup
    outcome: dict[str, Any]


def score_cells(run: SweepRun, execution: Execution) -> list[Cell]:
    """Score each cell on inner folds, and return all that were tried. Some may have failed."""
    sweep, log = run.plan, run.executor.log

    def scores_of(cells: list[Cell], title: str) -> list[Any]:
        keys = [cell.key for cell in cells]
        run.executor.start(sweep.graph, keys, title, keep_going=True).finish()
        return [None if key in log.failures else _load(run, key) for key in keys]

    if sweep.is_adaptive:
        cells = sweep.explore(scores_of)
    else:
        execution.finish()
        cells = sweep.cells
    if all(c.key in log.failures for c in cells) and (error := log.error(c.key for c in cells)):
        raise error
    return cells


def choose_cells(run: SweepRun, cells: list[Cell]) -> list[Choice]:
    """Choose within each outer fold, by inner scores alone."""
    groups = run.plan.plan_choices([c for c in cells if c.key not in run.executor.log.failures])
    run.executor.start(run.plan.graph, [each.choice for each in groups], "Choosing").finish()
    return [Choice(group, _load(run, group.choice)) for group in groups]


def train_winner(run: SweepRun, cells: list[Cell], choices: list[Choice], out: str) -> SweepResult:
    """Score the choices on the outer folds, and train the winning cell on all samples."""
    sweep, log = run.plan, run.executor.log
    plan, scores = sweep.plan_winner(*choices[0]), [sweep.plan_score(*each) for each in choices]
    run.executor.start(sweep.graph, [*plan.output_keys, *scores], "The chosen cells").finish()
    by_cell_group = [
        CellGroupResult(group.cells, outcome, _load(run, score), group.choice)
        for (group, outcome), score in zip(choices, scores, strict=True)
    ]
    failed: dict[Key, str] = {
        cell.key: str(log.failures[cell.key][0]) for cell in cells if cell.key in log.failures
    }
    result = result_of(run, plan, out, also=[*scores, *(s.key for s in by_cell_group), *failed])
    return SweepResult(result, sweep, cells, by_cell_group, failed)


def _load(run: SweepRun, key: Key) -> Any:
    return run.executor.read(run.plan.graph, [key], lambda: run.store.load(key))
