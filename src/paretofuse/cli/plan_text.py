"""What `check` prints about the plan."""

from collections import Counter, defaultdict

from paretofuse.engine.graph import Stage
from paretofuse.engine.progress import duration
from paretofuse.errors import some
from paretofuse.inputs.corpus import Corpus
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.sweep import Sweep
from paretofuse.report.content import Table
from paretofuse.report.tables import plain_console, print_notes, print_table


def print_plan(layout: Layout, notices: list[str]) -> None:
    corpus, n_folds = layout.corpus, len(layout.tested)
    folds = f"{n_folds} outer fold{'s' * (n_folds > 1)}"
    plain_console().print(f"\nThe plan: {size_of(corpus)}, {folds}", style="bold")
    if not layout.target.has_row_labels:  # its classes are known only from the plan
        print_classes(corpus)
    print_notes([*corpus.notices(), *notices])


def size_of(corpus: Corpus) -> str:
    groups = "no groups" if corpus.groups is None else f"{corpus.n_groups} groups"
    return f"{len(corpus.labels)} samples, {groups}"


def print_classes(corpus: Corpus) -> None:
    classes = [f"{label} ({count})" for label, count in corpus.class_counts.items()]
    plain_console().print(f"Classes: {some(classes, most=12)}", soft_wrap=True)


def print_stages(stages: list[Stage], pending: list[Stage], workers: int) -> None:
    console = plain_console()
    totals, waiting = Counter(stage.step for stage in stages), defaultdict(list)
    for stage in pending:
        waiting[stage.step].append(stage.seconds)
    times = {step: duration(sum(seconds)) for step, seconds in waiting.items()}
    rows = [[s, str(n), str(n - len(waiting[s])), times.get(s, "")] for s, n in totals.items()]
    print_table(Table(["Step", "Stages", "Cached", "CPU time"], rows))
    print_notes(sorted({note for stage in stages for note in stage.licences}))
    seconds = sum(stage.seconds for stage in pending) / workers
    estimate = f", in roughly {duration(seconds)} on {workers} workers" if pending else ""
    console.print(
        f"{len(stages)} distinct stages: {len(stages) - len(pending)} cached, "
        f"{len(pending)} to compute{estimate}."
    )


def print_sweep(sweep: Sweep, pending: list[Stage], workers: int) -> None:
    """Follows `print_stages`, and says what those stages cover."""
    keys = some(list(sweep.space.axes), most=8)
    text = (
        f"{len(sweep.cells)} cells over {keys}. The winner's model and the baselines come on top."
    )
    if sweep.is_adaptive:
        trials, studies = sweep.space.settings.trials or 0, len(sweep.cells[0].layout.folds)
        seconds = sweep.adaptive_seconds(pending)
        text = (
            f"Those are {len(sweep.cells)} sample cells on one fold. The sweep tries {trials} "
            f"cells over {keys} in each of {studies} studies, "
            f"in roughly {duration(seconds / workers)}."
        )
    plain_console().print(text)
