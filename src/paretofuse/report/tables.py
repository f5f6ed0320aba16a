"""A run's tables as text cells, so that the terminal, the page and the UI say the same."""

from typing import NamedTuple

from paretofuse.report.result import Result, Search


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def interval(bounds: list[float] | None) -> str:
    return "none" if bounds is None else f"{percent(bounds[0])} to {percent(bounds[1])}"


def score_table(result: Result) -> Table:
    rows = [
        [name, percent(s["uar"]), interval(s["uar_interval"]), percent(s["accuracy"])]
        for name, s in ((name, system.scores) for name, system in result.systems.items())
    ]
    return Table(["", "UAR %", "95% interval", "Accuracy %"], rows)


def confusion_table(result: Result) -> Table:
    rows = [[str(name), *map(str, counts)] for name, counts in result.confusion.iterrows()]
    return Table(["True class, predicted as", *result.samples.classes], rows)


def group_table(result: Result) -> Table:
    rows = [
        [row["group"], str(row["samples"]), percent(row["uar"]), percent(row["accuracy"])]
        for row in result.by_group.to_dict("records")
    ]
    return Table([result.plan.experiment.corpus.group, "Samples", "UAR %", "Accuracy %"], rows)


def front_table(search: Search) -> Table:
    points = zip(search.final.sizes, search.final.scores, strict=True)
    return Table([search.cost, "Inner score %"], [[str(n), percent(s)] for n, s in points])


INNER_SCORE_NOTE = (
    "A search chooses by its inner scores, so they are higher than new speakers will give. "
    "Only the held-out scores say how good the model is."
)
