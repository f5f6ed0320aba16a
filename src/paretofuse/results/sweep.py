"""The result of a finished sweep. A cell is one combination of the swept settings."""

from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from paretofuse.engine.graph import Key
from paretofuse.experiment.space import Values, describe
from paretofuse.pipeline.sweep import Cell, Sweep
from paretofuse.results.result import Result
from paretofuse.values import Evaluation


class CellGroupResult(NamedTuple):
    """The outcome among cells that share their samples, labels and folds, and so compare."""

    cells: list[Cell]
    choice: dict[str, Any]
    evaluation: Evaluation  # of choosing within each outer fold
    key: Key  # of the choice

    @property
    def winner(self) -> Values:
        """The settings of the cell that was chosen on all samples."""
        return self.cells[self.choice["winner"]].values


class SweepResult(Result):
    """The outcome of `paretofuse.sweep`: a `Result` that also has the scores of every cell.

    A cell is one combination of the swept settings. Each outer fold chooses its own cell by inner
    score, so `uar` is the held-out score of that whole procedure and not of any one cell.

    Attributes
    ----------
    swept_keys : list of str
        The dotted keys that were swept.
    winner : dict
        The final model's value of each swept key.
    cells : DataFrame
        The content of sweep.csv.
    choices : dict
        The cell that each outer fold chose.
    hindsight : dict or None
        The cell with the best outer score, which is not a score to report.
    by_cell_group : list of CellGroupResult
        The outcome for each set of comparable cells. The first gives the scores and the model.

    Examples
    --------
    `sweep_inline` returns the same result as `paretofuse.sweep`, and starts no service.

    >>> from paretofuse.testing.inline import sweep_inline
    >>> from paretofuse.testing.synthetic import write_tables
    >>> grid = {"sweep": {"use": [["voice"], ["voice", "face"]]}}
    >>> result = sweep_inline(write_tables("corpus"), overrides=grid, out="out", store="store")
    >>> result.winner
    {'use': ['voice', 'face']}
    >>> result.cells["folds_chosen"].tolist()
    [0, 4]
    """

    swept_keys: list[str]
    by_cell_group: list[CellGroupResult]  # the first gives the headline and the model
    winner: Values
    _sweep: Sweep
    _cells: list[Cell]
    _failures: dict[Key, str]

    def __init__(
        self,
        result: Result,
        sweep: Sweep,
        cells: list[Cell],
        by_cell_group: list[CellGroupResult],
        failures: dict[Key, str],
    ) -> None:
        super().__init__(result.plan, result._values, result.work, result.out, result._to_html)
        vars(self).update(swept_keys=[*sweep.space.axes], winner=by_cell_group[0].winner)
        vars(self).update(
            by_cell_group=by_cell_group, _sweep=sweep, _cells=cells, _failures=failures
        )

    @property
    def metric(self) -> str:
        """The name of the metric by which cells were chosen."""
        return self._sweep.metric

    @property
    def choice_keys(self) -> list[Key]:
        """The keys of the stages that chose among the cells, which depend on every cell."""
        return [problem.key for problem in self.by_cell_group]

    @property
    def method(self) -> str:
        """How the model was built, as a phrase."""
        return "a cell chosen on inner folds"

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell's settings and scores, a row each, as in sweep.csv.

        The columns are the swept keys, the inner and outer scores, `folds_chosen` and `error`. In
        an adaptive sweep each cell belongs to one fold, which the column `fold` names.
        """
        first, *others = names = [metric.name for metric in self.target.metrics]
        score_columns = [f"inner_{first}", *names, *(f"inner_{name}" for name in others)]
        scored = {}
        for problem in self.by_cell_group:
            for place, cell in enumerate(problem.cells):
                scores = {name: problem.choice["scores"][name][place] for name in score_columns}
                chosen = problem.choice["chosen"].count(place)
                scored[id(cell)] = scores | {"folds_chosen": chosen, "error": ""}
        rows = [
            {key: describe(value) for key, value in cell.values.items()}
            | (scored.get(id(cell)) or {"folds_chosen": 0, "error": self._failures[cell.key]})
            for cell in self._cells
        ]
        table = pd.DataFrame(
            rows, columns=[*self.swept_keys, *score_columns, "folds_chosen", "error"]
        )
        if self._sweep.is_adaptive:
            folds = [fold.name.removeprefix("fold ") for fold in self.plan.layout.folds]
            table["fold"] = [folds[cell.study or 0] for cell in self._cells]
        return table

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The cells that the final model was chosen from, best inner score first."""
        last_fold = len(self.plan.layout.folds) - 1
        others = {
            id(cell) for cell in self.by_cell_group[0].cells if cell.study in (None, last_fold)
        }
        table = self.cells[[id(cell) in others for cell in self._cells]]
        return table.sort_values(f"inner_{self.metric}", ascending=False, kind="stable")

    @cached_property
    def choices(self) -> dict[str, Values]:
        """The settings of the cell that each outer fold chose, by the fold's name."""
        cells, choice, *_ = self.by_cell_group[0]
        pairs = zip(self.plan.layout.outer, choice["chosen"], strict=False)
        return {fold.name: cells[place].values for fold, place in pairs}

    @property
    def comparable_folds(self) -> list[str]:
        """The names of the outer folds that chose the final model's cell."""
        return [fold for fold, values in self.choices.items() if values == self.winner]

    @cached_property
    def hindsight(self) -> dict[str, Any] | None:
        """The "cell" with the best outer score, and its scores, which are optimistic.

        It is None for an adaptive sweep, in which no cell is scored on all folds.
        """
        if self._sweep.is_adaptive:
            return None
        cells, choice, *_ = self.by_cell_group[0]
        best = choice["scores"][self.metric].argmax()
        scores = {m.name: float(choice["scores"][m.name][best]) for m in self.target.metrics}
        return {"cell": cells[best].values, **scores}

    @property
    def notices(self) -> list[str]:
        """The caveats that a reader of the scores should know, such as cells that failed."""
        notices = []
        if failed := [error for error in self.cells["error"] if error]:
            notices.append(
                f"{len(failed)} of {len(self.cells)} cells failed; sweep.csv says why. "
                f"The first: {failed[0]}"
            )
        if len(self.by_cell_group) > 1:
            notices.append(
                f"The cells pose {len(self.by_cell_group)} problems, with different samples, "
                "labels or folds. The headline and the model are the first one's; the report "
                "scores each."
            )
        return notices + super().notices

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json: a run's, with the winner and each fold's choice."""
        return super().summary | {
            "cells": len(self.cells),
            "cells_failed": int((self.cells["error"] != "").sum()),
            "winner": self.winner,
            "choices": self.choices,
            "hindsight": self.hindsight,
            "problems": [
                {"winner": s.winner, **self.target.fields(s.evaluation.scores)}
                for s in self.by_cell_group
            ],
        }


def format_cell(values: Values) -> str:
    """Write a cell's settings as "key = value, key = value"."""
    return ", ".join(f"{key} = {format_value(describe(value))}" for key, value in values.items())


def format_value(value: Any) -> str:
    """Write a setting's value, with a float rounded to four significant digits."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
