"""Progress bars with the time left; plain lines when the output is not a terminal."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from threading import Lock
from typing import TypeVar

from rich import progress
from rich.console import Console

from paretofuse.experiment.graph import Stage

T = TypeVar("T")

WHOLE_RUN = "Whole run"
SECONDS_WORTH_A_BAR = 1.0
MOST_BARS = 12
SECONDS_BETWEEN_LINES = 15


def _bars(console: Console) -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", style="dim"),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=120,
        disable=not (console.is_terminal or console.is_jupyter),
    )


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """One bar, over a plain loop."""
    bars = _bars(Console(stderr=True))
    with nullcontext() if bars.disable else bars:
        task = bars.add_task(description, total=len(items), note="left")
        yield from bars.track(items, task_id=task)


class Progress:
    """A bar for each kind of step and one for the whole, all in estimated seconds of work."""

    def __init__(self, visible: bool) -> None:
        self._console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
        self._bars = _bars(self._console)
        self._tasks: dict[str, progress.TaskID] = {}
        self._last_line, self._lock = time.monotonic(), Lock()

    def say(self, text: str) -> None:
        self._console.print(text, style="dim", soft_wrap=True)

    def expect(self, stages: Iterable[Stage]) -> None:
        totals: Counter[str] = Counter()
        for stage in stages:
            totals[stage.step] += stage.seconds  # type: ignore[assignment]
        if not totals:
            return
        longest = {name for name, seconds in totals.most_common(MOST_BARS)}
        shown = {n: s for n, s in totals.items() if n in longest and s >= SECONDS_WORTH_A_BAR}
        for task in self._tasks.values():
            self._bars.remove_task(task)
        self._tasks = {
            name: self._bars.add_task(name, total=seconds * (1 - 1e-9), note="")
            for name, seconds in (shown | {WHOLE_RUN: totals.total()}).items()
        }
        self._bars.start()

    def advance(self, stage: Stage, share: float) -> None:
        with self._lock:
            for name in self._tasks.keys() & {stage.step, WHOLE_RUN}:
                self._bars.advance(self._tasks[name], stage.seconds * share)
                task = next(task for task in self._bars.tasks if task.id == self._tasks[name])
                self._bars.update(task.id, note="done" if task.finished else "left")
            if self._bars.disable and time.monotonic() > self._last_line + SECONDS_BETWEEN_LINES:
                self._last_line, whole = time.monotonic(), self._bars.tasks[-1]
                left = (
                    f", about {duration(whole.time_remaining)} left" if whole.time_remaining else ""
                )
                self.say(f"{whole.percentage:.0f}% done{left}. {stage.step}")

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
