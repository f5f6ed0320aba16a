"""A report's content, which the page, the Prefect artifacts and the terminal all draw on."""

from collections.abc import Iterable, Iterator
from typing import Any

from paretofuse.report.content import Section, Table, interval, percent
from paretofuse.report.events import event_sections
from paretofuse.report.fields import by_class
from paretofuse.report.figures import search_figure
from paretofuse.report.result import Result, Search
from paretofuse.report.sweep_result import SweepResult
from paretofuse.report.sweep_sections import sweep_sections

MOST_POINTS = 30  # of a front in its table; the figure and summary.json have all


def sections(result: Result) -> list[Section]:
    headline = (
        f"The model reaches {result.uar:.1%} unweighted average recall (UAR) and "
        f"{result.accuracy:.1%} accuracy on {result.protocol}."
    )
    return [
        Section("Scores", "scores", [headline], table=score_table(result), notes=result.notices),
        *event_sections(result),
        *(sweep_sections(result) if isinstance(result, SweepResult) else ()),
        *left_out_sections(result.plan.layout.corpus.left_out),
        class_section(result.samples.classes, result.headline.scores),
        _confusion(result),
        *_alternatives(result),
        *([_groups(result)] if len(result.by_group) else ()),
        *map(_search, result.searches),
        Section("Published", "versions", result.publication.text),
        _about(result),
    ]


def score_table(result: Result) -> Table:
    return scores_in_rows("", [(name, system.scores) for name, system in result.systems.items()])


def scores_in_rows(title: str, systems: Iterable[tuple[str, dict[str, Any]]]) -> Table:
    rows = [
        [name, percent(s["uar"]), interval(s["uar_interval"]), percent(s["accuracy"])]
        for name, s in systems
    ]
    return Table([title, "UAR %", "95% interval", "Accuracy %"], rows)


def class_section(classes: list[str], scores: dict[str, Any]) -> Section:
    rows = [[name, *map(percent, own.values())] for name, own in by_class(classes, scores).items()]
    text = (
        f"The mean AUC is {percent(scores['auc'])}%. The calibration error is "
        f"{percent(scores['calibration_error'])} points: the highest probability is that far, on "
        "average, from how often it is right."
    )
    table = Table(["Class", "Precision %", "Recall %", "AUC %"], rows)
    return Section("Scores by class", "scores", [text], table=table)


def _alternatives(result: Result) -> Iterator[Section]:
    found = result.alternatives
    if found["without"]:
        text = "The same models, if no held-out sample had this modality."
        table = scores_in_rows("Absent", [(each["modality"], each) for each in found["without"]])
        yield Section("With a modality missing", "scores", [text], table=table)
    if found["shares"]:
        text = "Held-out scores with fewer features. To deploy one, set search.max_share."
        rows = [(f"{each['max_share']:g}", each) for each in found["shares"]]
        yield Section(
            "Along the front", "pareto-front", [text], table=scores_in_rows("Share", rows)
        )
    if found["budgets"]:
        text = (
            "Held-out scores of choosing the members within each budget, and those that the final "
            "model would have. To deploy one, set fusion.budget."
        )
        rows = [
            (f"{each['budget']}: {', '.join(each['members'])}", each) for each in found["budgets"]
        ]
        table = scores_in_rows(result.searches[-1].cost, rows)
        yield Section("At each budget", "pareto-front", [text], table=table)


def left_out_sections(problems: dict[str, str]) -> list[Section]:
    table = Table(["Sample", "What is wrong with its file"], [*map(list, sorted(problems.items()))])
    return [Section("Samples left out", "left-out", table=table)] if problems else []


def _confusion(result: Result) -> Section:
    rows = [[str(name), *map(str, counts)] for name, counts in result.confusion.iterrows()]
    table = Table(["True class, predicted as", *result.samples.classes], rows)
    return Section("Confusion matrix", "confusion-matrix", table=table)


def _groups(result: Result) -> Section:
    rows = [
        [row["group"], str(row["samples"]), percent(row["uar"]), percent(row["accuracy"])]
        for row in result.by_group.to_dict("records")
    ]
    group = result.plan.experiment.corpus.group_column or "recording"
    header = [group, "Frames" if result.bundle.detector else "Samples", "UAR %", "Accuracy %"]
    return Section("Scores by group", table=Table(header, rows))


def _search(search: Search) -> Section:
    points = list(zip(search.final.sizes, search.final.scores, strict=True))
    shown = points[:: -1 - len(points) // MOST_POINTS][::-1]
    table = Table([search.cost, f"{search.measure} %"], [[str(n), percent(s)] for n, s in shown])
    text = (
        "The Pareto front, and how the search came to it. It shows the measure that steered the "
        "search, which is not the score that new speakers will give."
    )
    return Section(search.title, "pareto-front", [text], search_figure(search), table)


def _about(result: Result) -> Section:
    used, total = result.summary["features_used"], result.summary["features_total"]
    text = [f"The final model's learners read {used} of {total} features."] if total else []
    text.append(", ".join(f"{name} {number}" for name, number in result.work.versions.items()))
    return Section("Model, versions and licences", text=text, notes=result.work.licences)
