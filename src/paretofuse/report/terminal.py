"""What the commands print."""

from collections.abc import Iterable

from rich.console import Console

from paretofuse.report.events import event_table
from paretofuse.report.result import Result
from paretofuse.report.sections import score_table
from paretofuse.report.sweep_result import SweepResult, in_words
from paretofuse.report.sweep_sections import hindsight_note
from paretofuse.report.tables import plain_console, print_table


def print_result(result: Result) -> None:
    console, work, written = plain_console(), result.work, "report.html"
    console.print(f"\n{result.name}: {result.protocol}", style="bold")
    print_table(score_table(result), bold_first=True)
    if result.bundle.detector:
        print_table(event_table(result), bold_first=True)
    if isinstance(result, SweepResult):
        written += ", sweep.csv"
        console.print(
            f"Of {len(result.cells)} cells, the final model is {in_words(result.winner)}."
        )
        if result.hindsight:
            console.print(hindsight_note(result))
    elif result.plan.experiment.sweep:
        _print_notes(console, ["`run` leaves the [sweep] table aside; `paretofuse sweep` runs it."])
    _print_notes(console, [*result.notices, *work.licences])
    console.print(
        f"{work.stages_computed} stages computed, {work.stages_cached} cached, "
        f"{work.clips_extracted} clips extracted."
    )
    for line in result.publication.text:
        console.print(line, soft_wrap=True)
    console.print(
        f"Wrote {written}, predictions.csv, summary.json and model/ to {result.out}", soft_wrap=True
    )


def _print_notes(console: Console, notes: Iterable[str]) -> None:
    for note in notes:
        console.print(f"Note: {note}", style="yellow")
