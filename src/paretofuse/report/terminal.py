"""What `run` and `sweep` print."""

from paretofuse.report.sections import main_systems, scores_in_rows
from paretofuse.report.sweep_sections import hindsight_note
from paretofuse.report.tables import plain_console, print_notes, print_table
from paretofuse.report.target import target_report
from paretofuse.report.verdicts import answer, verdicts
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult, in_words


def print_result(result: Result) -> None:
    console, work = plain_console(), result.work
    console.print(f"\n{result.name}: {result.protocol}")
    print_table(scores_in_rows("System", main_systems(result)), bold_first=True)
    for table in target_report(result).terminal_tables():
        print_table(table, bold_first=True)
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
