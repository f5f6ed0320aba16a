"""What `run` and `sweep` print."""

from paretofuse.report.content import Table
from paretofuse.report.events import RATES, event_table
from paretofuse.report.result import Result
from paretofuse.report.sections import main_systems, scores_in_rows
from paretofuse.report.sweep_result import SweepResult, in_words
from paretofuse.report.sweep_sections import hindsight_note
from paretofuse.report.tables import plain_console, print_notes, print_table
from paretofuse.report.verdicts import answer, verdicts


def print_result(result: Result) -> None:
    console, work = plain_console(), result.work
    console.print(f"\n{result.name}: {result.protocol}")
    print_table(scores_in_rows("System", main_systems(result)), bold_first=True)
    if result.bundle.detector:
        events = event_table(result)
        header, *rows = ([row[0], *row[-len(RATES) :]] for row in (events.header, *events.rows))
        print_table(Table(["By event", *header[1:]], rows), bold_first=True)
    if isinstance(result, SweepResult):
        console.print(
            f"Of {len(result.cells)} cells, the final model is {in_words(result.winner)}."
        )
        if result.hindsight:
            console.print(hindsight_note(result))
        console.print()
    elif result.plan.experiment.sweep:
        print_notes(["`run` leaves the [sweep] table aside; `paretofuse sweep` runs it."])
    console.print(answer(result), style="bold")
    console.print(*verdicts(result), "", sep="\n")
    diverted = [f"A file of yours was in the way, so ours is {path}." for path in result.diverted]
    print_notes([*result.notices, *work.licences, *diverted])
    console.print(
        f"{work.stages_computed} stages computed, {work.stages_cached} cached, "
        f"{work.clips_extracted} clips extracted."
    )
    for line in result.publication.text:
        console.print(line, soft_wrap=True)
    console.print(f"\nOpen {result.out}/report.html", style="bold", soft_wrap=True)
    beside = ["sweep.csv"] * isinstance(result, SweepResult)
    beside += ["predictions.csv", "summary.json", "model/", "figures/", "tables/"]
    console.print(f"Beside it: {', '.join(beside)}")
