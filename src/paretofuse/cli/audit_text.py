"""What `check` prints about the data."""

from collections import Counter

from paretofuse.audit.warnings import Description
from paretofuse.cli.plan_text import print_classes, size_of
from paretofuse.engine.progress import duration
from paretofuse.inputs.corpus import Corpus
from paretofuse.report.content import Table, interval, percent
from paretofuse.report.tables import plain_console, print_table
from paretofuse.targets.catalog import TARGETS

MOST_ROWS, MOST_CLASSES = 30, 100
GAP, SHORTEST_TITLE = 3, 4  # characters


def print_audit(found: Description, is_refused: bool) -> None:
    console, corpus = plain_console(), found.corpus
    console.print(f"{found.experiment.name}: {size_of(corpus)}", style="bold")
    if TARGETS[found.experiment.target].has_row_labels:
        print_classes(corpus)
        _print_counts(corpus)
    for column, seconds in found.durations.items():
        console.print(
            f"The recordings in `{column}` last {seconds.min():.1f} to {seconds.max():.1f} s, "
            f"and {duration(seconds.sum())} in all."
        )
    rows = [
        [each.name, percent(each.uar), interval(each.interval), percent(each.chance)]
        for each in found.giveaways
    ]
    print_table(Table(["The label from this alone", "UAR %", "95% interval", "Chance"], rows))
    for path in found.plots:
        console.print(f"The markers, numbered: {path}", soft_wrap=True)
    for warning in found.warnings:
        console.print(f"Warning: {warning}", style="yellow", soft_wrap=True)
    if found.n_files and not found.warnings and not is_refused:
        console.print(f"All {found.n_files} files were read to the end, with nothing to warn of.")


def _print_counts(corpus: Corpus) -> None:
    if not corpus.groups or len(corpus.class_counts) > MOST_CLASSES:
        return
    sizes, classes = Counter(corpus.groups), list(corpus.class_counts)
    counts = Counter(zip(corpus.groups, corpus.labels, strict=True))
    margin = max(map(len, [corpus.settings.group, *sizes])) + len(str(len(corpus.labels))) + 2 * GAP
    titles = _shortened(classes, plain_console().width - margin)
    if titles and len(sizes) <= MOST_ROWS:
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
    """Column titles that fit the terminal and still differ, if there are any."""
    for most in range(room, SHORTEST_TITLE - 1, -1):
        titles = [name if len(name) <= most else f"{name[: most - 1]}." for name in names]
        if sum(max(len(title), SHORTEST_TITLE) + GAP for title in titles) <= room:
            return titles if len(set(titles)) == len(names) else None
    return None
