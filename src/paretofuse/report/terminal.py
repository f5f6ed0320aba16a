"""What the commands print."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from paretofuse.errors import some
from paretofuse.experiment.graph import Stage
from paretofuse.experiment.plan import Plan
from paretofuse.report.progress import duration
from paretofuse.report.result import Result
from paretofuse.report.tables import Table, score_table


def plain_console() -> Console:
    """Users' text is never read as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def print_result(result: Result) -> None:
    console, work = plain_console(), result.work
    console.print(f"\n{result.name}: {result.protocol}", style="bold")
    console.print(_rich(score_table(result), bold_first=True))
    _print_notes(console, [*result.notices, *result.licences])
    console.print(
        f"{work.stages_computed} stages computed, {work.stages_cached} cached, "
        f"{work.clips_extracted} clips extracted."
    )
    console.print(
        f"Wrote report.html, predictions.csv, summary.json and model/ to {result.out}",
        soft_wrap=True,
    )


def print_plan(plan: Plan, stages: list[Stage], pending: list[Stage], workers: int) -> None:
    console, corpus = plain_console(), plan.corpus
    classes = [f"{name} ({count})" for name, count in sorted(Counter(corpus.labels).items())]
    groups = "no groups" if corpus.groups is None else f"{corpus.n_groups} groups"
    console.print(
        f"{plan.experiment.name}: {len(corpus.labels)} samples, {groups}, "
        f"{plan.n_folds} outer fold{'s' * (plan.n_folds > 1)}",
        style="bold",
    )
    console.print(f"Classes: {some(classes, most=12)}")
    totals, waiting = Counter(stage.step for stage in stages), defaultdict(list)
    for stage in pending:
        waiting[stage.step].append(stage.seconds)
    rows = [
        [
            step,
            str(n),
            str(n - len(waiting[step])),
            duration(sum(waiting[step])) if waiting[step] else "",
        ]
        for step, n in totals.items()
    ]
    console.print(_rich(Table(["Step", "Stages", "Cached", "CPU time"], rows)))
    _print_notes(console, sorted({note for stage in stages for note in stage.licences}))
    seconds = sum(stage.seconds for stage in pending) / workers
    estimate = f", in roughly {duration(seconds)} on {workers} workers" if pending else ""
    console.print(
        f"{len(stages)} distinct stages: {len(stages) - len(pending)} cached, "
        f"{len(pending)} to compute{estimate}."
    )


def _rich(table: Table, bold_first: bool = False) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, title in enumerate(table.header):
        drawn.add_column(title, justify="right" if place else "left", overflow="fold")
    for place, row in enumerate(table.rows):
        drawn.add_row(*row, style="bold" if bold_first and not place else None)
    return drawn


def _print_notes(console: Console, notes: Iterable[str]) -> None:
    for note in notes:
        console.print(f"Note: {note}", style="yellow")
