"""Progress bars with the time left; plain lines when the output is not a terminal."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from threading import Lock
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.text import Text

from paretofuse.engine.graph import Stage

T = TypeVar("T")

SECONDS_WORTH_A_BAR = 1.0
MAX_BARS = 12
SECONDS_BETWEEN_LINES = 15


class _TimeLeft(progress.TimeRemainingColumn):
    """Shows the time left for the whole run only, since the steps take turns on the workers."""

    def render(self, task: progress.Task) -> Text:
        if task.finished:
            return Text("done", "dim")
        is_known = task.fields.get("is_whole") and task.time_remaining is not None
        return super().render(task) + Text(" left", "dim") if is_known else Text()


def _bars(console: Console) -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        _TimeLeft(compact=True),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=120,
        redirect_stdout=False,
        disable=console.quiet or not _can_redraw(console),
    )


def _can_redraw(console: Console) -> bool:
    return find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """Yield a loop's items while a bar shows how many are done."""
    bars = _bars(Console(stderr=True))
    with nullcontext() if bars.disable else bars:
        task = bars.add_task(description, total=len(items), is_whole=True)
        yield from bars.track(items, task_id=task)


class Progress:
    """A bar for each kind of step and one for the whole, all in estimated seconds of work."""

    def __init__(self, visible: bool) -> None:
        self._console = Console(stderr=True, quiet=not visible, markup=False, highlight=False)
        self._bars = _bars(self._console)
        self._last_line, self._lock = time.monotonic(), Lock()

    def say(self, text: str) -> None:
        """Print a line above the bars."""
        self._console.print(text, style="dim", soft_wrap=True)

    def track(self, items: Sequence[T], description: str) -> Iterable[T]:
        """Return a loop's items, with a bar of their own if progress is visible."""
        return items if self._console.quiet else track(items, description)

    def expect(self, stages: Iterable[Stage], title: str) -> None:
        """Set up the bars for these stages, with `title` on the bar for the whole."""
        totals: Counter[str] = Counter()
        for stage in stages:
            totals[stage.step] += stage.seconds  # type: ignore[assignment]
        if not totals:
            return
        longest = {name for name, seconds in totals.most_common(MAX_BARS)}
        shown = {n: s for n, s in totals.items() if n in longest and s >= SECONDS_WORTH_A_BAR}
        for task in self._bars.task_ids:
            self._bars.remove_task(task)
        for name, seconds in (shown | {title: totals.total()}).items():
            total = seconds * (1 - 1e-9)  # sums are inexact
            self._bars.add_task(name, total=total, is_whole=name == title)
        self._bars.start()

    def advance(self, step: str, seconds: float) -> None:
        """Count some of a step's estimated seconds as done."""
        with self._lock:
            *steps, whole = self._bars.tasks
            for task in (*(each for each in steps if each.description == step), whole):
                self._bars.advance(task.id, seconds)
            if self._bars.disable and time.monotonic() > self._last_line + SECONDS_BETWEEN_LINES:
                self._last_line, left = time.monotonic(), whole.time_remaining
                estimate = f", about {duration(left)} left" if left else ""
                self.say(f"{whole.description}: {whole.percentage:.0f}%{estimate}. {step}")

    def close(self) -> None:
        """Remove the bars."""
        if self._bars.live.is_started:
            self._bars.stop()


def duration(seconds: float) -> str:
    """Format seconds for a person, as in "40 s", "12 min" or "2.5 h"."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
