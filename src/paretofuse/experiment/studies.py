"""Adaptive sampling through Optuna's ask and tell."""

import warnings

import optuna
from optuna.trial import Trial, TrialState

from paretofuse.experiment.space import Axis, Range, Space, Values


class Study:
    """Proposes the cells of an adaptive sweep for one fold.

    Given the same scores it proposes the same cells, so a sweep resumes by replaying its scores.
    """

    def __init__(self, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings(action="ignore"):
            # The "liar" keeps the trials of one batch apart.
            sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._space = space
        self._asked: list[Trial] = []

    def ask(self, count: int) -> list[Values]:
        """Propose the next batch of cells."""
        self._asked, cells = [], []
        for _ in range(count):
            self._asked.append(trial := self._study.ask())
            cells.append({k: _suggest(trial, k, axis) for k, axis in self._space.axes.items()})
        return cells

    def tell(self, scores: list[float | None]) -> None:
        """Report the inner scores of the last batch, with None for a cell that failed."""
        for trial, score in zip(self._asked, scores, strict=True):
            state = TrialState.FAIL if score is None else TrialState.COMPLETE
            self._study.tell(trial, score, state=state)


def _suggest(trial: Trial, key: str, axis: Axis) -> object:
    if not isinstance(axis, Range):
        return axis[trial.suggest_categorical(key, range(len(axis)))]  # values may be lists
    if axis.step:
        return axis[trial.suggest_int(key, 0, int(axis.count) - 1)]
    if axis.is_whole:
        return trial.suggest_int(key, int(axis.low), int(axis.high), log=axis.log)
    return trial.suggest_float(key, axis.low, axis.high, log=axis.log)
