"""What `check` prints about the data and the plan."""

from collections import Counter, defaultdict

from paretofuse.audit.description import Description
from paretofuse.engine.graph import Stage
from paretofuse.engine.progress import duration
from paretofuse.errors import format_list
from paretofuse.inputs.corpus import Corpus
from paretofuse.pipeline.layout import Layout
from paretofuse.pipeline.sweep import Sweep
from paretofuse.report.console import plain_console, print_notes, print_table
from paretofuse.report.content import Table, interval, percent
from paretofuse.targets.catalog import TARGETS

MAX_ROWS, MAX_CLASSES = 30, 100
GAP, MIN_TITLE_WIDTH = 3, 4  # characters


def print_audit(audit: Description, is_refused: bool) -> None:
    """Print the corpus's size, counts, durations, confounds and warnings."""
    console, corpus = plain_console(), audit.corpus
    console.print(f"{audit.experiment.name}: {_describe_size(corpus)}", style="bold")
    if TARGETS[audit.experiment.target].has_row_labels:
        _print_classes(corpus)
        _print_counts(corpus)
    for column, seconds in audit.durations.items():
        console.print(
            f"The recordings in `{column}` last {seconds.min():.1f} to {seconds.max():.1f} s, "
            f"and {duration(seconds.sum())} in all."
        )
    rows = [
        [
            confound.name,
            percent(confound.uar),
            interval(confound.interval),
            percent(confound.chance),
        ]
        for confound in audit.confounds
    ]
    print_table(Table(["The label from this alone", "UAR %", "95% interval", "Chance"], rows))
    for path in audit.plots:
        console.print(f"The markers, numbered: {path}", soft_wrap=True)
    for warning in audit.warnings:
        console.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
    if audit.n_files and not audit.warnings and not is_refused:
        console.print(f"All {audit.n_files} files were read to the end, with nothing to warn of.")


def _print_counts(corpus: Corpus) -> None:
    """Print the samples by group and class, or a summary by class if that would not fit."""
    if not corpus.groups or len(corpus.class_counts) > MAX_CLASSES:
        return
    sizes, classes = Counter(corpus.groups), list(corpus.class_counts)
    counts = Counter(zip(corpus.groups, corpus.labels, strict=True))
    margin = max(map(len, [corpus.settings.group, *sizes])) + len(str(len(corpus.labels))) + 2 * GAP
    titles = _shortened(classes, plain_console().width - margin)
    if titles and len(sizes) <= MAX_ROWS:
        rows = [
            [group, *(str(counts[group, label]) for label in classes), str(sizes[group])]
            for group in sorted(sizes)
        ]
        print_table(Table([corpus.settings.group, *titles, "all"], rows))
        return
    plain_console().print(f"A group has {min(sizes.values())} to {max(sizes.values())} samples.")
    shares: dict[str, list[int]] = {label: [] for label in classes}
    for (_, label), count in counts.items():
        shares[label].append(count)
    rows = [[c, str(sum(n)), str(len(n)), f"{min(n)} to {max(n)}"] for c, n in shares.items()]
    print_table(Table(["Class", "Samples", "Groups", "Samples a group"], rows))


def _shortened(names: list[str], room: int) -> list[str] | None:
    """Return column titles cut to fit the terminal, or None if they would no longer differ."""
    for width in range(room, MIN_TITLE_WIDTH - 1, -1):
        titles = [name if len(name) <= width else f"{name[: width - 1]}." for name in names]
        if sum(max(len(title), MIN_TITLE_WIDTH) + GAP for title in titles) <= room:
            return titles if len(set(titles)) == len(names) else None
    return None


def print_plan(layout: Layout, notices: list[str]) -> None:
    """Print the number of samples and folds, and the plan's notices."""
    corpus, n_folds = layout.corpus, len(layout.outer)
    folds = f"{n_folds} outer fold{'s' * (n_folds > 1)}"
    plain_console().print(f"\nThe plan: {_describe_size(corpus)}, {folds}", style="bold")
    if not layout.target.has_row_labels:  # its classes are known only from the plan
        _print_classes(corpus)
    print_notes([*corpus.notices(), *notices])


def _describe_size(corpus: Corpus) -> str:
    groups = "no groups" if corpus.groups is None else f"{corpus.n_groups} groups"
    return f"{len(corpus.labels)} samples, {groups}"


def _print_classes(corpus: Corpus) -> None:
    classes = [f"{label} ({count})" for label, count in corpus.class_counts.items()]
    plain_console().print(f"Classes: {format_list(classes, most=12)}", soft_wrap=True)


def print_stages(stages: list[Stage], pending: list[Stage], workers: int) -> None:
    """Print each step's stages, how many are cached, and the estimated time of the rest."""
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
    """Print which part of a sweep the stages of `print_stages` cover."""
    keys = format_list(list(sweep.space.axes), most=8)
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
